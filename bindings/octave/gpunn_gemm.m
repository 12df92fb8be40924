function c = gpunn_gemm(a, b, varargin)
  % GPUNN_GEMM Matrix product, page by page.
  %   C = GPUNN_GEMM(A, B) for A of M x K x BATCH... and B of K x N x BATCH... A dimension of 1 in a
  %   batch is repeated. The options 'Alpha', 'Bias' and 'Activation' give
  %   activation(alpha * A * B + bias), where the bias is a row, a column or a matrix.
  [bias, options] = take_option(varargin, 'bias', []);
  c = gateway('call', 'gemm', {'a', a, 'b', b, 'bias', bias}, {'c'}, 'matrices', 1, options{:});
end
