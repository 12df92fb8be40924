function absent = is_absent(array)
  % IS_ABSENT Whether an argument is [], and not an array of no images.
  absent = isempty(array) && ~any(size(array));
end
