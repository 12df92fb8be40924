function y = gpunn_conv(x, f, varargin)
  % GPUNN_CONV Convolution in one to three dimensions, with a fused epilogue.
  %   Y = GPUNN_CONV(X, F) for X of SPATIAL... x C x N and F of SPATIAL... x C/GROUPS x K. The
  %   filter is not flipped. 'Axes' is the number of spatial dimensions, 2 by default. 'Stride',
  %   'Dilation', 'Pad' and 'Pad_end' take a number for each of those, or one for all. The other
  %   options are 'Padding' ('same'), 'Groups', 'Bias', 'Residual', 'Activation' and 'Slope'.
  [spatial, options] = take_option(varargin, 'axes', 2);
  [bias, options] = take_option(options, 'bias', []);
  [residual, options] = take_option(options, 'residual', []);
  for at = 2 * find(cellfun(@isnumeric, options(2:2:end)))
    options{at} = options{at}(end:-1:1);
  end
  y = gateway('call', 'conv', {'input', x, 'filter', f, 'bias', bias, 'residual', residual}, ...
              {'output'}, 'rank', spatial + 2, options{:});
end
