function y = vl_nnpool(x, pool, varargin)
  % VL_NNPOOL Pooling, with MatConvNet's arguments.
  %   Y = VL_NNPOOL(X, POOL) pools X (H x W x C x N) over windows of POOL, one number or [Y X].
  %   DX = VL_NNPOOL(X, POOL, DY) is the derivative, projected onto DY.
  %
  %   'Method' is 'max' or 'avg', which does not count the padding. 'Stride' and 'Pad' are as in
  %   VL_NNCONV, and the stride is 1 by default.
  [dy, o] = vl_options('vl_nnpool', varargin, struct('stride', 1, 'pad', 0, 'method', 'max'));
  kinds = {'max', 'average'};
  kind = kinds(strcmpi(o.method, {'max', 'avg'}));
  if isempty(kind) || isempty(pool) || any(o.stride < 1)
    error('gpunn:invalid', ['vl_nnpool: it takes a window, a stride of 1 or more, and the ' ...
                            'method ''max'' or ''avg''']);
  end
  fields = vl_geometry('vl_nnpool', o.stride, o.pad);
  y = layer('pool', x, dy, 'kind', kind{1}, 'window', pool(end:-1:1), fields{:});
end
