function [q, r] = gpunn_qr(a)
  % GPUNN_QR QR(A, 0) of each page.
  [q, r] = solver('qr', {'a', a}, {'q', 'r'});
end
