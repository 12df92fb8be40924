function [value, options] = take_option(options, name, value)
  % TAKE_OPTION The last value of an option, if it has one, and the options without it.
  found = 2 * find(strcmpi(options(1:2:end - 1), name));
  if ~isempty(found)
    value = options{found(end)};
    options([found - 1, found]) = [];
  end
end
