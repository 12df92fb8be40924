function varargout = vl_nnbnorm(x, g, b, varargin)
  % VL_NNBNORM Batch normalisation, with MatConvNet's arguments.
  %   [Y, MOMENTS] = VL_NNBNORM(X, G, B) is G .* (X - MU) ./ SIGMA + B on each channel of X
  %   (H x W x C x N), where SIGMA is SQRT(VARIANCE + EPSILON) and MOMENTS is [MU, SIGMA].
  %   [DX, DG, DB, MOMENTS] = VL_NNBNORM(X, G, B, DY) are the derivatives, projected onto DY.
  %
  %   'Epsilon' is 1e-4 by default. 'Moments' gives MOMENTS in place of the batch's own. As in
  %   MatConvNet, the derivatives then take them for the batch's own, not for constants.
  [dy, o] = vl_options('vl_nnbnorm', varargin, struct('epsilon', 1e-4, 'moments', []));
  is_forward = is_absent(dy);
  inputs = {'input', x, 'scale', g, 'bias', b};
  fields = {'rank', 4, 'epsilon', o.epsilon};
  moments = o.moments;
  if ~isempty(moments)
    if numel(moments) ~= 2 * size(x, 3)
      error('gpunn:invalid', 'vl_nnbnorm: MOMENTS must be %d x 2', size(x, 3));
    end
    given = reshape(on_host(moments), [], 2);
    [mu, variance] = deal(given(:, 1), given(:, 2).^2);
    fields{end} = 0;
  elseif is_forward
    [mu, variance, y] = gateway('call', 'batch_norm', inputs, {'mean', 'variance', 'output'}, ...
                                fields{:});
  else
    [mu, variance] = gateway('call', 'batch_norm', inputs, {'mean', 'variance'}, fields{:});
  end

  inputs = [inputs, {'mean', mu, 'variance', variance}];
  if ~is_forward
    [dx, dg, db] = gateway('call', 'batch_norm_grad', [inputs, {'output_grad', dy}], ...
                           {'input_grad', 'scale_grad', 'bias_grad'}, fields{:});
    varargout = {dx, reshape(dg, size(g)), reshape(db, size(b))};
  elseif isempty(moments)
    varargout = {y};
  else
    varargout = {gateway('call', 'batch_norm', inputs, {'output'}, ...
                         'statistics', 'fixed', fields{:})};
  end

  if nargout > numel(varargout) && isempty(moments)
    moments = [on_host(mu), sqrt(on_host(variance) + o.epsilon)];
    if isa(x, 'gpunn_device_array')
      moments = gpunn_array(moments);
    end
  end
  varargout{end + 1} = moments;
end
