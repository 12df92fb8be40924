function [dy, options] = vl_options(caller, given, options)
  % VL_OPTIONS Read the arguments of a MatConvNet function that follow its fixed ones.
  %   They are the derivative of the output, if it is there, and then options in any case. OPTIONS
  %   has the defaults, where false marks a flag, which takes no value.
  dy = [];
  at = 1;
  if ~isempty(given) && ~ischar(given{1}) && ~isa(given{1}, 'string')
    dy = given{1};
    at = 2;
  end
  while at <= numel(given)
    if ~ischar(given{at}) && ~isa(given{at}, 'string')
      error('gpunn:invalid', '%s: an option''s name must be text', caller);
    end
    name = lower(char(given{at}));
    at = at + 1;
    % The library chooses its own method. MatConvNet's manual has the second spelling.
    is_limit = any(strcmp(name, {'cudnnworkspacelimit', 'cudnnworskpacelimit'}));
    if is_limit || any(strcmp(name, {'cudnn', 'nocudnn', 'verbose'}))
      at = at + is_limit;
    elseif ~isfield(options, name)
      error('gpunn:invalid', '%s: there is no option ''%s''; it has %s', caller, name, ...
            strjoin(fieldnames(options)', ', '));
    elseif islogical(options.(name))
      options.(name) = true;
    elseif at > numel(given)
      error('gpunn:invalid', '%s: the option ''%s'' needs a value', caller, name);
    else
      options.(name) = given{at};
      at = at + 1;
    end
  end
end
