function y = gpunn_dct(x, varargin)
  % GPUNN_DCT Cosine transform, with the arguments of GPUNN_FFT.
  %   It is scaled as SciPy's: for MATLAB's DCT, add 'Norm', 'ortho'. 'Type' is 2 or 3.
  y = transform('dct', x, varargin{:});
end
