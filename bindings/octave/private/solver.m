function varargout = solver(name, inputs, outputs, varargin)
  % SOLVER Make a call on pages of matrices, and raise an error if one of them fails.
  [varargout{1:numel(outputs)}] = gateway('call', name, inputs, [outputs, {'statuses'}], ...
                                          'matrices', 1, 'check', 1, varargin{:});
end
