function b = gpunn_inverse(a)
  % GPUNN_INVERSE INV of each page.
  b = solver('inverse', {'a', a}, {'inverse'});
end
