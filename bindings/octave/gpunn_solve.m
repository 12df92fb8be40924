function x = gpunn_solve(a, b, varargin)
  % GPUNN_SOLVE A \ B of each page, for a square A.
  %   'Structure' is 'general', 'positive_definite', 'lower_triangular' or 'upper_triangular'.
  x = solver('solve', {'a', a, 'b', b}, {'x'}, varargin{:});
end
