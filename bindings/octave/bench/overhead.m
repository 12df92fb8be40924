% Prints the time of a small and a large product: Octave's own, and gpunn's on host arrays and on
% gpunn_arrays. Run it with the binding on the path.
for n = [8 2048]
  a = ones(n, 'single');
  d = gpunn_array(a);
  ways = {'a * a', @() a * a
          'host arrays', @() gpunn_gemm(a, a)
          'gpunn_arrays', @() gpunn_gemm(d, d)};
  for way = ways'
    samples = zeros(1, 9 + 1000 * (n < 100));
    for i = 1:numel(samples)
      start = tic();
      c = way{2}();
      samples(i) = toc(start);
    end
    device = gpunn_device();
    fprintf('%s gemm %d, %s: %.1f us\n', device.name, n, way{1}, 1e6 * median(samples));
  end
end
