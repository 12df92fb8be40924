function fields = vl_geometry(caller, stride, pad)
  % VL_GEOMETRY The library's fields for a stride [Y X] and a pad [TOP BOTTOM LEFT RIGHT].
  if isscalar(pad)
    pad = pad([1 1 1 1]);
  elseif numel(pad) ~= 4
    error('gpunn:invalid', '%s: a pad or a crop has 1 or 4 values, not %d', caller, numel(pad));
  end
  fields = {'rank', 4, 'stride', stride(end:-1:1), 'pad', pad([3 1]), 'pad_end', pad([4 2])};
end
