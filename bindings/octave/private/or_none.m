function array = or_none(array)
  % OR_NONE [] for any empty array, which leaves it out of a call.
  if isempty(array)
    array = [];
  end
end
