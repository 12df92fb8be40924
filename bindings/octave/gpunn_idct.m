function y = gpunn_idct(x, varargin)
  % GPUNN_IDCT The inverse of GPUNN_DCT, with the same arguments.
  y = transform('idct', x, varargin{:});
end
