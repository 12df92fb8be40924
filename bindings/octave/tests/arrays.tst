## gpunn_array.

%!test
%! for x = {randn(2, 3, 4), single(1i), uint8([1 2]), zeros(0, 3)}
%!   d = gpunn_array(x{1});
%!   assert(gather(d), x{1});
%!   assert({size(d), ndims(d), numel(d), isempty(d), isreal(d), classUnderlying(d)},
%!          {size(x{1}), ndims(x{1}), numel(x{1}), isempty(x{1}), isreal(x{1}), class(x{1})});
%! end

%!test
%! d = gpunn_array(ones(2, 3, 4));
%! [rows, rest] = size(d);
%! assert({rows, rest, size(d, 3), size(d, [1 9])}, {2, 12, 4, [2 1]});
%! assert(size(reshape(d, [], 4, 1)), [6 4]);
%! assert(strtrim(evalc('disp(d)')), 'gpunn_array of double, size [2 3 4]');

%!test # results stay on the device, also where only one input is there
%! a = randn(8); d = gpunn_array(a);
%! y = gpunn_fft(gpunn_gemm(d, a), 10);
%! assert(class(y), 'gpunn_device_array');
%! assert(gather(y), fft(a * a, 10), 1e-11);

%!test
%! a = randn(3); d = gpunn_array(a);
%! assert(gather(-d * d + 2 * d - d .* a(1, :)), -a * a + 2 * a - a .* a(1, :), 1e-12);
%! assert(gather(0.5 * single(d)), single(a) / 2);
%! assert(gather(double(gpunn_array(uint8(7)))), 7);

%!test # a copy keeps the memory, and results do not take it
%! d = gpunn_array([1 2; 3 4]); column = reshape(d, 4, 1);
%! clear d
%! for i = 1:40
%!   other = gpunn_gemm(gpunn_array(zeros(2)), zeros(2));
%! end
%! assert(gather(column), [1; 3; 2; 4]);

%!test # the device can change only when the last array has gone
%! device = gpunn_device().device;
%! d = gpunn_gemm(gpunn_array(1), 1); copy = d;
%! clear d
%! fail('gpunn_device(device)', 'clear every gpunn_array');
%! fail('gpunn_gemm(copy, ones(2))', 'gpunn_gemm');
%! clear copy
%! assert(gpunn_device(device).device, device);

%!error <do not make> reshape(gpunn_array(1:3), 2, 2)
%!error <tpu> gpunn_device('tpu')
