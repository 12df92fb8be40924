## The vl_nn functions against conv2 and loops, and their derivatives against finite differences.

%!function y = convolve(x, f, b, stride, pad)
%!  padded = zeros(size(x, 1:4) + [pad(1) + pad(2), pad(3) + pad(4), 0, 0]);
%!  padded(pad(1) + (1:rows(x)), pad(3) + (1:columns(x)), :, :) = x;
%!  [~, ~, depth, count] = size(f);
%!  for n = 1:size(x, 4)
%!    for k = 1:count
%!      first = depth * floor((k - 1) * size(x, 3) / depth / count);
%!      y(:, :, k, n) = b(k) + sum(cell2mat(reshape(arrayfun(@(c) {conv2(padded(:, :, first + c, n), ...
%!                                 rot90(f(:, :, c, k), 2), 'valid')}, 1:depth), 1, 1, [])), 3);
%!    end
%!  end
%!  y = y(1:stride(1):end, 1:stride(2):end, :, :);
%!endfunction

## Also that gpunn_arrays give what host arrays do.
%!function check_derivatives(forward, backward, varargin)
%!  y = forward(varargin{:});
%!  dy = randn(size(y));
%!  there = cellfun(@gpunn_array, [varargin, {dy}], 'UniformOutput', false);
%!  assert(gather(forward(there{1:end - 1})), y, 1e-12);
%!  [derivatives{1:numel(varargin)}] = backward(varargin{:}, dy);
%!  [derivatives_there{1:numel(varargin)}] = backward(there{:});
%!  for i = 1:numel(varargin)
%!    assert(size(derivatives{i}), size(varargin{i}));
%!    assert(gather(derivatives_there{i}), derivatives{i}, 1e-12);
%!    step = 1e-7 * randn(size(varargin{i}));
%!    [up, down] = deal(varargin);
%!    up{i} += step;
%!    down{i} -= step;
%!    change = (forward(up{:}) - forward(down{:}))(:)' * dy(:) / 2;
%!    assert(derivatives{i}(:)' * step(:), change, 1e-12);
%!  end
%!endfunction

%!shared x
%! randn('seed', 1);
%! x = randn(7, 6, 4, 2);

%!test
%! f = randn(3, 2, 2, 6); b = randn(1, 6);
%! o = {'Stride', [2 1], 'pad', [1 0 2 3], 'NoCuDNN', 'CudnnWorkspaceLimit', Inf};
%! assert(vl_nnconv(x, f, b, o{:}), convolve(x, f, b, [2 1], [1 0 2 3]), 1e-12);
%! check_derivatives(@(varargin) vl_nnconv(varargin{:}, o{:}), @(varargin) vl_nnconv(varargin{:}, o{:}), x, f, b);

%!test
%! f = randn(2, 2, 4); spread = zeros(3, 4, 4); spread([1 3], [1 4], :) = f;
%! assert(vl_nnconv(single(x), single(f), [], 'Dilate', [2 3]),
%!        single(convolve(x, spread, 0, [1 1], [0 0 0 0])), 1e-5);

%!test # fully connected
%! f = randn(7, 6, 4, 3);
%! assert(vl_nnconv(x, f, []), reshape(reshape(f, [], 3)' * reshape(x, [], 2), 1, 1, 3, 2), 1e-12);

%!test # no filter
%! b = randn(1, 1, 4);
%! assert(vl_nnconv(x, [], b, 'Stride', 2), x(1:2:end, 1:2:end, :, :) + b, 1e-12);
%! [dx, df, db] = vl_nnconv(x, [], b, x);
%! assert({dx, df, db}, {x, [], sum(sum(sum(x), 2), 4)}, 1e-12);

%!test
%! [dx, df, db] = vl_nnconv(x, ones(1, 1, 4, 4), [], x, 'NoDerData');
%! assert({dx, size(df), db}, {[], [1 1 4 4], []});

%!test
%! f = randn(3, 2); up = zeros(13, 16); up(1:2:end, 1:3:end) = x(:, :, 1);
%! assert(vl_nnconvt(x(:, :, 1), f, 2, 'Upsample', [2 3], 'Crop', [1 2 0 1]),
%!        conv2(up, f)(2:end - 2, 1:end - 1) + 2, 1e-12);

%!test
%! layer = @(varargin) vl_nnconvt(varargin{:}, 'Upsample', 2, 'Crop', [0 1 1 0], 'NumGroups', 2);
%! check_derivatives(layer, layer, x, randn(3, 3, 3, 4), randn(1, 1, 6));

%!test
%! padded = NaN(8, 7, 4, 2); padded(2:8, 1:6, :, :) = x;
%! for i = 1:3
%!   for j = 1:6
%!     window = reshape(padded(2 * i + (-1:1), j + (0:1), :, :), 6, 1, 4, 2);
%!     largest(i, j, :, :) = max(window);
%!     count = sum(~isnan(window));
%!     window(isnan(window)) = 0;
%!     average(i, j, :, :) = sum(window) ./ count;
%!   end
%! end
%! o = {'Stride', [2 1], 'Pad', [1 0 0 1]};
%! assert(vl_nnpool(x, [3 2], o{:}), largest);
%! assert(vl_nnpool(x, [3 2], o{:}, 'Method', 'avg'), average, 1e-12);
%! assert(size(vl_nnpool(x, 2)), [6 5 4 2]);
%! for method = {'max', 'avg'}
%!   layer = @(x, varargin) vl_nnpool(x, [3 2], varargin{:}, o{:}, 'Method', method{1});
%!   check_derivatives(layer, layer, x);
%! end

%!test
%! for n = [3 4 9]
%!   for k = 1:4
%!     near = max(1, k - floor((n - 1) / 2)):min(4, k + ceil((n - 1) / 2));
%!     wanted(:, :, k, :) = x(:, :, k, :) ./ (2 + 0.3 * sumsq(x(:, :, near, :), 3)) .^ 0.75;
%!   end
%!   layer = @(x, varargin) vl_nnnormalize(x, [n 2 0.3 0.75], varargin{:});
%!   assert(layer(x), wanted, 1e-12);
%!   check_derivatives(layer, layer, x);
%! end

%!test
%! g = randn(4, 1); b = randn(1, 4); channels = reshape(permute(x, [1 2 4 3]), [], 4);
%! wanted = [mean(channels); sqrt(var(channels, 1) + 1e-4)]';
%! normal = @(m) (x - reshape(m(:, 1), 1, 1, 4)) .* reshape(g ./ m(:, 2), 1, 1, 4) + reshape(b, 1, 1, 4);
%! [y, moments] = vl_nnbnorm(x, g, b);
%! assert({y, moments}, {normal(wanted), wanted}, 1e-12);
%! assert(vl_nnbnorm(x, g, b, 'Moments', wanted + 1), normal(wanted + 1), 1e-12);
%! check_derivatives(@vl_nnbnorm, @vl_nnbnorm, x, g, b);
%! [dx, ~, ~, moments] = vl_nnbnorm(gpunn_array(x), g, b, x .^ 2);
%! assert(gather(moments), wanted, 1e-12);
%! assert(vl_nnbnorm(x, g, b, x .^ 2, 'Moments', moments), gather(dx), 1e-11);

%!error <no option 'strides'.*stride> vl_nnconv(x, 1, [], 'Strides', 2)
%!error <needs a value> vl_nnconv(x, 1, [], 'Pad')
%!error <1 or 4 values> vl_nnconv(x, 1, [], 'Pad', [1 2 3])
%!error <channels> vl_nnconv(x, ones(1, 1, 3), [])
%!error <type> vl_nnconv(x, single(ones(1, 1, 4)), [])
%!error <'max' or 'avg'> vl_nnpool(x, 2, 'Method', 'min')
%!error <4 x 2> vl_nnbnorm(x, 1:4, 1:4, 'Moments', 1)
