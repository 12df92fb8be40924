function array = gpunn_array(array)
  % GPUNN_ARRAY Copy an array to the device, where it stays between calls.
  %   D = GPUNN_ARRAY(X) is a GPUNN_DEVICE_ARRAY, and GATHER(D) brings it back. The gpunn_ and vl_nn
  %   functions return such arrays if any input is one, and do not wait for them.

  % This is not the class's constructor, because Octave 7 cannot call one through a handle.
  if ~isa(array, 'gpunn_device_array')
    array = gpunn_device_array(gateway('upload', array));
  end
end
