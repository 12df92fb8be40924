function cleanup = releaser(number)
  % RELEASER An object that gives a block back to the gateway when its last copy goes.
  cleanup = onCleanup(@() gpunn_mex('release', number));
end
