function y = gpunn_activate(x, activation, dy)
  % GPUNN_ACTIVATE An activation function, or its derivative.
  %   Y = GPUNN_ACTIVATE(X, NAME) takes 'relu', 'leaky_relu', 'gelu', 'silu', 'sigmoid', 'tanh' or
  %   'mish'. DX = GPUNN_ACTIVATE(X, NAME, DY) is the derivative, projected onto DY.
  if nargin < 3
    dy = [];
  end
  y = layer('activate', x, dy, 'activation', activation);
end
