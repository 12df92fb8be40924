function s = gpunn_stft(x, window, varargin)
  % GPUNN_STFT Short-time Fourier transform of each column.
  %   S = GPUNN_STFT(X, WINDOW) is BINS x FRAMES x COLUMNS. The options are 'Hop', 'FFT_length',
  %   'Center' ('none', 'zeros' or 'reflect'), 'Norm', and 'Power' for squared magnitudes.
  if isequal(size(x), [1, numel(x)])
    x = reshape(x, [], 1);
  end
  s = gateway('call', 'stft', {'input', x, 'window', window}, {'output'}, varargin{:});
end
