function [values, u, vh] = gpunn_svd(a)
  % GPUNN_SVD Thin singular value decomposition of each page.
  %   A = U * DIAG(VALUES) * VH. VALUES has a descending column for each page.
  if nargout < 2
    values = solver('svd', {'a', a}, {'values'});
  else
    [values, u, vh] = solver('svd', {'a', a}, {'values', 'u', 'vh'});
  end
end
