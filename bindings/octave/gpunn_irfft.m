function y = gpunn_irfft(x, varargin)
  % GPUNN_IRFFT The inverse of GPUNN_RFFT, with the same arguments.
  %   N is the length of the signal, which is even by default.
  y = transform('irfft', x, varargin{:});
end
