function y = layer(name, x, dy, varargin)
  % LAYER A layer's output, or with DY the derivative of its input.
  if is_absent(dy)
    y = gateway('call', name, {'input', x}, {'output'}, varargin{:});
  else
    y = gateway('call', [name '_grad'], {'input', x, 'output_grad', dy}, {'input_grad'}, ...
                varargin{:});
  end
end
