function y = gpunn_ifft(x, varargin)
  % GPUNN_IFFT The inverse of GPUNN_FFT, with the same arguments.
  y = transform('ifft', x, varargin{:});
end
