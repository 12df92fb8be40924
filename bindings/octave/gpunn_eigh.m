function [values, vectors] = gpunn_eigh(a)
  % GPUNN_EIGH Eigenvalues and eigenvectors of each Hermitian page.
  %   It reads the lower triangle. VALUES has an ascending column for each page.
  if nargout < 2
    values = solver('eigh', {'a', a}, {'values'});
  else
    [values, vectors] = solver('eigh', {'a', a}, {'values', 'vectors'});
  end
end
