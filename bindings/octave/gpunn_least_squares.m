function x = gpunn_least_squares(a, b, varargin)
  % GPUNN_LEAST_SQUARES PINV(A) * B of each page.
  %   The options are 'Cutoff', relative to the largest singular value, and 'Full_rank'.
  x = solver('least_squares', {'a', a, 'b', b}, {'x'}, varargin{:});
end
