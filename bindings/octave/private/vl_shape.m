function shape = vl_shape(array)
  % VL_SHAPE The library's shape of an H x W x C x N array.
  shape = size(array, [4 3 2 1]);
end
