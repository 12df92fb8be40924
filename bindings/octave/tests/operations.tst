## Each family against Octave's own functions.

%!test
%! a = randn(3, 4, 2); b = randn(4, 5); bias = randn(3, 1);
%! assert(gpunn_gemm(a, b), cat(3, a(:, :, 1) * b, a(:, :, 2) * b), 1e-12);
%! assert(gpunn_gemm(a(:, :, 1), b, 'Alpha', 2, 'Bias', bias, 'Activation', 'ReLU'),
%!        max(2 * a(:, :, 1) * b + bias, 0), 1e-12);

%!test # single and complex prevail
%! a = single(randn(3, 4)); b = complex(randn(4, 2), randn(4, 2));
%! assert(class(gpunn_gemm(a, b)), 'single');
%! assert(gpunn_gemm(a, b), a * b, 1e-5);

%!assert(gpunn_gemm(zeros(3, 0), zeros(0, 2)), zeros(3, 2))

%!test
%! x = randn(9, 8); f = randn(3, 2);
%! full = conv2(x, rot90(f, 2));
%! assert(gpunn_conv(x, f), conv2(x, rot90(f, 2), 'valid'), 1e-12);
%! assert(gpunn_conv(x, f, 'Pad', [2 1], 'Stride', [2 3], 'Bias', 5), full(1:2:end, 1:3:end) + 5, 1e-12);
%! assert(gpunn_conv(x, f, 'Padding', 'same'), conv2(x, rot90(f, 2), 'same'), 1e-12);

%!test
%! x = randn(5, 6, 7); f = randn(2, 3, 4);
%! assert(gpunn_conv(x, f, 'Axes', 3), convn(x, reshape(f(end:-1:1), size(f)), 'valid'), 1e-12);

%!test
%! x = randn(6, 5, 2); z = complex(x, flip(x));
%! assert(gpunn_fft(x), fft(x), 1e-12);
%! assert(gpunn_fft(x(1, :, 1)), fft(x(1, :, 1)), 1e-12);
%! assert(gpunn_fft(z, 9, 2), fft(z, 9, 2), 1e-12);
%! assert(gpunn_ifft(z, 4), ifft(z, 4), 1e-12);
%! assert(gpunn_fft(z, [8 3], [1 2]), fft2(z, 8, 3), 1e-12);
%! assert(gpunn_fft(single(x), [], 1:3, 'Norm', 'ortho'), single(fftn(x) / sqrt(60)), 1e-5);
%! assert(gpunn_fft(7), 7);

%!test
%! x = randn(7, 4);
%! assert(gpunn_rfft(x), fft(x)(1:4, :), 1e-12);
%! assert(gpunn_rfft(x, [], [1 2]), fft2(x)(1:4, :), 1e-12);
%! assert(gpunn_irfft(gpunn_rfft(x), 7), x, 1e-12);
%! assert(gpunn_irfft([4 0 0]), [1 1 1 1], 1e-12);

%!test
%! x = randn(6, 2);
%! assert(gpunn_dct(x), 2 * cos(pi * (0:5)' * (0.5:5.5) / 6) * x, 1e-12);
%! assert(gpunn_idct(gpunn_dct(x)), x, 1e-12);

%!test
%! x = randn(20, 9); h = randn(5, 3);
%! assert(gpunn_fftconv(x, h(:, 1)), conv2(x, h(:, 1)), 1e-12);
%! assert(gpunn_fftconv(x(1, :), h(1, :), 'Mode', 'causal'), filter(h(1, :), 1, x(1, :)), 1e-12);
%! assert(gpunn_fftconv(x, h, 'Axes', 2, 'Mode', 'same'), conv2(x, h, 'same'), 1e-12);

%!test
%! x = randn(1, 20); window = hanning(8);
%! assert(gpunn_stft(x, window, 'Hop', 3), fft(x((1:8)' + (0:3:12)) .* window)(1:5, :), 1e-12);

%!test
%! a = randn(4); a = a * a' + eye(4); b = randn(4, 2);
%! assert(gpunn_cholesky(cat(3, a, 4 * a)), chol(a, 'lower') .* cat(3, 1, 2), 1e-12);
%! assert(gpunn_eigh(cat(3, a, 2 * a)), eig(a) * [1 2], 1e-11);
%! [values, vectors] = gpunn_eigh(a);
%! assert(a * vectors, vectors .* values', 1e-11);
%! assert(gpunn_solve(a, b, 'Structure', 'upper_triangular'), triu(a) \ b, 1e-11);

%!test
%! a = magic(3); b = [1; 2i; 3];
%! assert(gpunn_solve(a, b), a \ b, 1e-12);
%! assert(gpunn_inverse(a), inv(a), 1e-12);
%! [factors, pivots] = gpunn_lu(a);
%! assert(factors, lu(a), 1e-12);
%! assert(pivots, int32([0; 2; 2]));

%!test
%! a = randn(5, 3); b = randn(5, 2);
%! [q, r] = gpunn_qr(a);
%! assert(q * triu(r), a, 1e-12);
%! [values, u, vh] = gpunn_svd(a);
%! assert(u * diag(values) * vh, a, 1e-12);
%! assert(gpunn_svd(a), svd(a), 1e-12);
%! assert(gpunn_least_squares(a, b), a \ b, 1e-10);

%!test
%! x = randn(3, 4); dy = randn(3, 4); y = exp(x) ./ sum(exp(x), 2);
%! assert(gpunn_activate(x, 'relu'), max(x, 0));
%! assert(gpunn_activate(x, 'relu', dy), dy .* (x > 0));
%! assert(gpunn_softmax(x, 2), y, 1e-12);
%! assert(gpunn_softmax(x, 2, dy), y .* (dy - sum(dy .* y, 2)), 1e-12);
%! loss = gpunn_call('softmax_cross_entropy', {'logits', x', 'labels', int32([0; 1; 2])}, {'loss'});
%! assert(loss, -log(diag(y)), 1e-12);

%!assert(gpunn_call('upsample', {'input', magic(3)}, {'output'}, 'rank', 4, 'lengths', [3 6]),
%!       kron(magic(3), [1; 1]))

%!error <gpunn_gemm: > gpunn_gemm(ones(2, 3), ones(2, 3))
%!error id=gpunn:invalid gpunn_gemm(ones(2, 3), ones(2, 3))
%!error id=gpunn:numerical gpunn_inverse(zeros(2))
%!error <matrix 1 of the batch.*not positive definite> gpunn_cholesky(cat(3, 1, -1))
%!error <'100%s'.*relu> gpunn_gemm(1, 1, 'Activation', '100%s')
%!error <no argument 'alfa'> gpunn_gemm(1, 1, 'Alfa', 2)
%!error <a name and a value> gpunn_gemm(1, 1, 'Alpha')
%!error <a is a sparse double array> gpunn_gemm(speye(2), 1)
%!error <a is a cell array> gpunn_gemm({1}, 1)
%!error <is a logical array> gpunn_fft(true(2))
%!error <1 or more> gpunn_fft(1, 0)
%!error <5 dimensions, but the call takes 4> gpunn_conv(ones(2, 2, 2, 2, 2), 1)
%!error <too many outputs> [a, b] = gpunn_call('copy', {'source', 1}, {'destination'});

%!test
%! report = gpunn_check();
%! assert(islogical(report.ok) && ischar(report.host.architecture));
%! strict = gpunn_check('cuda');
%! assert(strict.ok || strcmp(strict.findings(1).severity, 'error'));
%! assert(any(strfind(evalc('gpunn_check cuda'), 'The check')));
