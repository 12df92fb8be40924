classdef gpunn_device_array
  % GPUNN_DEVICE_ARRAY An array on the device, as GPUNN_ARRAY makes it.
  %   It has GATHER, SIZE, RESHAPE, SINGLE, DOUBLE, +, -, .* and *, but no indexing. Its memory goes
  %   back when its last copy is cleared.

  properties (SetAccess = private, Hidden)
    held % the number of its block, its gpunn_type, and its dimensions
    release % gives the block back when the last copy goes
  end

  methods

    function self = gpunn_device_array(held)
      self.held = held;
      self.release = releaser(held(1));
    end

    function array = gather(self)
      array = gateway('download', self);
    end

    function varargout = size(self, varargin)
      dimensions = self.held(3:end);
      if nargin > 1
        dimensions(end + 1) = 1;
        dimensions = dimensions(min([varargin{:}], end));
      end
      if nargout < 2
        varargout = {dimensions};
      else
        dimensions(end + 1:nargout) = 1;
        varargout = num2cell([dimensions(1:nargout - 1), prod(dimensions(nargout:end))]);
      end
    end

    function count = ndims(self)
      count = numel(self.held) - 2;
    end

    function count = numel(self, varargin)
      count = prod(self.held(3:end));
    end

    function answer = isempty(self)
      answer = any(self.held(3:end) == 0);
    end

    function answer = isreal(self)
      answer = ~any(self.held(2) == [5 6]);
    end

    function name = classUnderlying(self)
      names = {'', '', 'single', 'double', 'single', 'double', 'int8', 'uint8', 'int16', ...
               'uint16', 'int32'};
      name = names{self.held(2)};
    end

    function self = reshape(self, varargin)
      count = numel(self);
      is_open = cellfun('isempty', varargin);
      varargin(is_open) = {count / prod([varargin{:}])};
      dimensions = double([varargin{:}]);
      is_shape = numel(dimensions) > 1 && all(dimensions >= 0 & dimensions == fix(dimensions));
      if ~is_shape || prod(dimensions) ~= count
        error('gpunn:invalid', 'reshape: %d elements do not make %s', count, mat2str(dimensions));
      end
      self.held = [self.held(1:2), dimensions(1:max([2, find(dimensions ~= 1, 1, 'last')]))];
    end

    function self = single(self)
      self = converted(self, 'f32');
    end

    function self = double(self)
      self = converted(self, 'f64');
    end

    function c = plus(a, b)
      c = arithmetic('add', a, b);
    end

    function c = minus(a, b)
      c = arithmetic('add', a, b, 'gamma', -1);
    end

    function c = uminus(a)
      c = gateway('call', 'copy', {'source', a}, {'destination'}, 'scale', -1);
    end

    function c = times(a, b)
      c = arithmetic('multiply', a, b);
    end

    function c = mtimes(a, b)
      if numel(a) == 1 || numel(b) == 1
        c = times(a, b);
      else
        c = gpunn_gemm(a, b);
      end
    end

    function disp(self)
      fprintf('  gpunn_array of %s, size %s\n', classUnderlying(self), mat2str(size(self)));
    end

  end
end
