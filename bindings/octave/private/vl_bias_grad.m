function db = vl_bias_grad(b, dy)
  % VL_BIAS_GRAD The derivative of the biases B, in their shape.
  db = b;
  if ~isempty(b)
    db = gateway('call', 'conv_bias_grad', {'output_grad', dy}, {'bias_grad'}, 'rank', 4);
    db = reshape(db, size(b));
  end
end
