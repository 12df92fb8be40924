function l = gpunn_cholesky(a)
  % GPUNN_CHOLESKY CHOL(A, 'lower') of each page.
  l = solver('cholesky', {'a', a}, {'l'});
end
