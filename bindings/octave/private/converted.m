function array = converted(array, type)
  % CONVERTED A gpunn_array in the precision 'f32' or 'f64'.
  if ~isreal(array)
    type = ['complex-' type];
  end
  array = gateway('call', 'copy', {'source', array}, {'destination'}, 'type', type);
end
