function y = gpunn_fftconv(x, h, varargin)
  % GPUNN_FFTCONV Convolution through the FFT.
  %   Y = GPUNN_FFTCONV(X, H) convolves each column of X with H, or with H's own column. Two vectors
  %   give a vector like X. 'Axes', 2 convolves each page, as CONV2, and 3 each volume.
  %   'Mode' is 'full', 'same', 'valid', 'causal' or 'circular'. For an even length of H, 'same'
  %   starts one sample before CONV's, as SciPy's does. 'Correlate', true reverses and conjugates H.
  [count, options] = take_option(varargin, 'axes', 1);
  is_row = isequal(count, 1) && isequal(size(x), [1, numel(x)]) && numel(h) == max(size(h));
  if is_row
    x = reshape(x, [], 1);
  end
  if isequal(count, 1) && isequal(size(h), [1, numel(h)])
    h = reshape(h, [], 1);
  end
  y = gateway('call', 'fftconv', {'input', x, 'filter', h}, {'output'}, 'axis_count', count, ...
              'rank', max([ndims(x), ndims(h), count]), options{:});
  if is_row
    y = reshape(y, 1, []);
  end
end
