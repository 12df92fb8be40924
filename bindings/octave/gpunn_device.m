function facts = gpunn_device(name)
  % GPUNN_DEVICE Wait for the device and describe it, or choose another.
  %   FACTS = GPUNN_DEVICE() has its name, and the method of the latest call.
  %   GPUNN_DEVICE(NAME) takes 'cuda', 'cuda:N', 'cpu' or 'auto', while no gpunn_array exists.
  %   The default is GPUNN_DEVICE in the environment, else the first GPU, else the CPU.
  if nargin < 1
    name = '';
  end
  facts = gateway('device', name);
end
