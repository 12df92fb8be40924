function y = gpunn_softmax(x, dim, dy)
  % GPUNN_SOFTMAX Softmax along a dimension, or its derivative.
  %   Y = GPUNN_SOFTMAX(X, DIM), and DX = GPUNN_SOFTMAX(X, DIM, DY).
  options = {'axis', -dim, 'rank', max(ndims(x), dim)};
  y = layer('softmax', x, [], options{:});
  if nargin > 2
    y = gateway('call', 'softmax_grad', {'output', y, 'output_grad', dy}, {'input_grad'}, ...
                options{:});
  end
end
