function y = vl_nnnormalize(x, param, varargin)
  % VL_NNNORMALIZE Local response normalisation, with MatConvNet's arguments.
  %   Y = VL_NNNORMALIZE(X, [N KAPPA ALPHA BETA]) divides X (H x W x C x N) by
  %   (KAPPA + ALPHA * the sum of X.^2 over N neighbouring channels) .^ BETA.
  %   DX = VL_NNNORMALIZE(X, PARAM, DY) is the derivative, projected onto DY.
  dy = vl_options('vl_nnnormalize', varargin, struct());
  if numel(param) ~= 4
    error('gpunn:invalid', 'vl_nnnormalize: PARAM must be [N KAPPA ALPHA BETA]');
  end
  p = double(param);
  y = layer('lrn', x, dy, 'rank', 4, 'length', p(1), 'k', p(2), 'alpha', p(1) * p(3), 'beta', p(4));
end
