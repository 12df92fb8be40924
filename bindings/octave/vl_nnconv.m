function [y, df, db] = vl_nnconv(x, f, b, varargin)
  % VL_NNCONV Convolution, with MatConvNet's arguments.
  %   Y = VL_NNCONV(X, F, B) filters X (H x W x C x N) with F (FH x FW x FC x K), in C / FC
  %   groups, and adds the K biases B. Either F or B may be []. [DX, DF, DB] = VL_NNCONV(X, F, B,
  %   DY) are the derivatives, projected onto DY.
  %
  %   'Stride' and 'Dilate' take [Y X], and 'Pad' takes [TOP BOTTOM LEFT RIGHT]; or one number for
  %   all. The flags 'NoDerData', 'NoDerFilters' and 'NoDerBiases' each give [] for one
  %   derivative.
  defaults = struct('stride', 1, 'pad', 0, 'dilate', 1, ...
                    'noderdata', false, 'noderfilters', false, 'noderbiases', false);
  [dy, o] = vl_options('vl_nnconv', varargin, defaults);
  if isempty(f)
    f = ones(1, 1, 1, size(x, 3), underlying_class(x));
    o.noderfilters = true;
  end
  fields = [vl_geometry('vl_nnconv', o.stride, o.pad), ...
            {'dilation', o.dilate(end:-1:1), 'groups', max(floor(size(x, 3) / size(f, 3)), 1)}];
  [y, df, db] = deal([]);
  if is_absent(dy)
    y = gateway('call', 'conv', {'input', x, 'filter', f, 'bias', or_none(b)}, {'output'}, ...
                fields{:});
    return
  end
  if ~o.noderdata
    y = gateway('call', 'conv_data_grad', {'output_grad', dy, 'filter', f}, {'input_grad'}, ...
                'shape', vl_shape(x), fields{:});
  end
  if nargout > 1 && ~o.noderfilters
    df = gateway('call', 'conv_filter_grad', {'input', x, 'output_grad', dy}, {'filter_grad'}, ...
                 'shape', vl_shape(f), fields{:});
  end
  if nargout > 2 && ~o.noderbiases
    db = vl_bias_grad(b, dy);
  end
end
