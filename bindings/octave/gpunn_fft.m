function y = gpunn_fft(x, varargin)
  % GPUNN_FFT Fourier transform.
  %   Y = GPUNN_FFT(X, N, DIM) is FFT(X, N, DIM), and N and DIM may be [] or left out. With up to
  %   three dimensions in DIM, it transforms them all: GPUNN_FFT(X, [], [1 2]) is FFT2(X).
  %   The option 'Norm', after DIM, is 'backward', 'ortho' or 'forward'.
  y = transform('fft', x, varargin{:});
end
