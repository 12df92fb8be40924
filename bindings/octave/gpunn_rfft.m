function y = gpunn_rfft(x, varargin)
  % GPUNN_RFFT Fourier transform of real data, with the arguments of GPUNN_FFT.
  %   The first dimension in DIM keeps FLOOR(N / 2) + 1 frequencies.
  y = transform('rfft', x, varargin{:});
end
