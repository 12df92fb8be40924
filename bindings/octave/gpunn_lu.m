function [factors, pivots] = gpunn_lu(a)
  % GPUNN_LU LU factors of each page, in one matrix.
  %   U is TRIU(FACTORS), and L lies below it, with ones on its diagonal. Step I exchanged the
  %   rows I and PIVOTS(I) + 1.
  [factors, pivots] = solver('lu', {'a', a}, {'lu', 'pivots'});
end
