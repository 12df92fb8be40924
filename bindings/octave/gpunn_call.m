function varargout = gpunn_call(varargin)
  % GPUNN_CALL Make any call of libgpunn, by name.
  %   [Y, ...] = GPUNN_CALL(NAME, {TENSOR, ARRAY, ...}, {OUTPUT, ...}, FIELD, VALUE, ...)
  %
  %   Tensors and fields have their names in the C headers, and [] leaves one out. The library sees
  %   an array's dimensions in reverse: H x W x C x N is [N, C, W, H], and dimension D is axis -D.
  %   A bias, a scale, a statistic or a window is a vector of any shape. The outputs are
  %   gpunn_arrays if any input is. Three options are not the library's:
  %
  %     'rank'      How many dimensions the arrays have, counting those of 1 at the end.
  %     'matrices'  If true, the arrays are M x N x BATCH..., and are converted to one class.
  %     'complex'   If true, the arrays are converted to one complex class.
  %
  %   Example: y = gpunn_call('upsample', {'input', x}, {'output'}, 'rank', 4, 'lengths', [64 48])
  [varargout{1:max(nargout, 1)}] = gateway('call', varargin{:});
end
