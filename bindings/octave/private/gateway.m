function varargout = gateway(varargin)
  % GATEWAY Call the MEX file, or say why it does not load.
  persistent is_loaded
  if isempty(is_loaded)
    if ~exist(fullfile(fileparts(mfilename('fullpath')), ['gpunn_mex.' mexext()]), 'file')
      error('gpunn:not_installed', 'The gateway to libgpunn is not built yet. Run gpunn_build.');
    end
    try
      gpunn_mex('release', 0);
    catch failure
      error('gpunn:not_installed', ...
            ['gpunn cannot load libgpunn.so.0 (%s). Install or upgrade libgpunn0 (Debian, ' ...
             'Ubuntu) or libgpunn (Fedora).'], failure.message);
    end
    is_loaded = true;
  end
  [varargout{1:nargout}] = gpunn_mex(varargin{:});
end
