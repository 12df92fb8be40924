function c = arithmetic(name, a, b, varargin)
  % ARITHMETIC An element-wise call on real arrays, whose result is single if either of them is.
  type = 'f64';
  if any(strcmp('single', {underlying_class(a), underlying_class(b)}))
    type = 'f32';
  end
  c = gateway('call', name, {'a', a, 'b', b}, {'output'}, 'type', type, varargin{:});
end
