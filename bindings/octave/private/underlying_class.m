function name = underlying_class(array)
  % UNDERLYING_CLASS The class of an array's elements, on the host or on the device.
  if isa(array, 'gpunn_device_array')
    name = classUnderlying(array);
  else
    name = class(array);
  end
end
