function array = on_host(array)
  % ON_HOST GATHER, which Octave has only for a gpunn_array.
  if isa(array, 'gpunn_device_array')
    array = gather(array);
  end
end
