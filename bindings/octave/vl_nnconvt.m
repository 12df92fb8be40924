function [y, df, db] = vl_nnconvt(x, f, b, varargin)
  % VL_NNCONVT Transposed convolution, with MatConvNet's arguments.
  %   Y = VL_NNCONVT(X, F, B) takes X (H x W x D x N), F (FH x FW x K x D) and the biases B, or [].
  %   [DX, DF, DB] = VL_NNCONVT(X, F, B, DY) are the derivatives, projected onto DY.
  %
  %   'Upsample' takes [Y X], and 'Crop' takes [TOP BOTTOM LEFT RIGHT]; or one number for all. With
  %   'NumGroups', Y has K channels for each group. The flags are those of VL_NNCONV.
  defaults = struct('upsample', 1, 'crop', 0, 'numgroups', 1, ...
                    'noderdata', false, 'noderfilters', false, 'noderbiases', false);
  [dy, o] = vl_options('vl_nnconvt', varargin, defaults);
  fields = [vl_geometry('vl_nnconvt', o.upsample, o.crop), {'groups', o.numgroups}];
  [y, df, db] = deal([]);
  if is_absent(dy)
    y = gateway('call', 'conv_data_grad', {'output_grad', x, 'filter', f, 'bias', or_none(b)}, ...
                {'input_grad'}, fields{:});
    return
  end
  if ~o.noderdata
    y = gateway('call', 'conv', {'input', dy, 'filter', f}, {'output'}, fields{:});
    if ~isequal(size(y), size(x))
      error('gpunn:invalid', 'vl_nnconvt: DY does not have the dimensions of Y');
    end
  end
  if nargout > 1 && ~o.noderfilters
    df = gateway('call', 'conv_filter_grad', {'input', dy, 'output_grad', x}, {'filter_grad'}, ...
                 'shape', vl_shape(f), fields{:});
  end
  if nargout > 2 && ~o.noderbiases
    db = vl_bias_grad(b, dy);
  end
end
