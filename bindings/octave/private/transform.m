function y = transform(name, x, n, dims, varargin)
  % TRANSFORM Cut or pad X to the lengths N on the dimensions DIMS, and transform it there.
  if nargin < 3
    n = [];
  end
  if nargin < 4 || isempty(dims)
    dims = find([size(x), 0] ~= 1, 1);
    dims = dims - (dims > ndims(x)) * ndims(x);
  end
  % The library halves the last of its axes, and here that is the first of DIMS.
  reversed = -reshape(dims(end:-1:1), 1, []);
  n = reshape(n(end:-1:1), 1, []);
  if any(dims < 1) || any(n < 1)
    error('gpunn:invalid', 'gpunn_%s: dimensions and lengths must be 1 or more', name);
  end
  options = {'axes', reversed, 'rank', max([ndims(x), -reversed])};
  is_complex = any(strcmp(name, {'fft', 'ifft', 'irfft'}));
  on_host = ~isa(x, 'gpunn_device_array');
  if ~isempty(n)
    if strcmp(name, 'irfft')
      varargin = [{'lengths', n(end)}, varargin];
      n(end) = floor(n(end) / 2) + 1;
    end
    x = gateway('call', 'resize', {'source', gpunn_array(x)}, {'destination'}, 'lengths', n, ...
                options{:});
  end
  y = gateway('call', name, {'input', x}, {'output'}, 'complex', is_complex, options{:}, ...
              varargin{:});
  if on_host && ~isempty(n)
    y = gather(y);
  end
end
