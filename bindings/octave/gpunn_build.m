function gpunn_build()
  % GPUNN_BUILD Compile the gateway against the libgpunn that pkg-config finds.
  %   It needs only a C compiler, and is done once: it does not depend on the version of CUDA.
  [status, flags] = system('pkg-config --cflags --libs gpunn');
  if status ~= 0
    error('gpunn:not_installed', ...
          ['gpunn_build needs libgpunn''s development files, and pkg-config: install ' ...
           'libgpunn-dev (Debian, Ubuntu) or libgpunn-devel (Fedora). For a copy under a ' ...
           'prefix of your own, set PKG_CONFIG_PATH=PREFIX/lib/pkgconfig.']);
  end
  flags = strsplit(strtrim(flags));
  before = cd(fileparts(mfilename('fullpath')));
  restore = onCleanup(@() cd(before));
  sources = strcat('src/', {'arrays.c', 'call.c', 'device.c', 'gpunn_mex.c'});
  gateway = ['private/gpunn_mex.' mexext()];
  if exist('OCTAVE_VERSION', 'builtin')
    % mkoctfile would link with the C++ compiler.
    linker = getenv('CXXLD');
    setenv('CXXLD', mkoctfile('-p', 'CC'));
    [output, status] = mkoctfile('--mex', '-R2018a', '-o', gateway, sources{:}, flags{:});
    setenv('CXXLD', linker);
    if status ~= 0
      error('gpunn:build', 'gpunn_build: mkoctfile failed. %s', output);
    end
  else
    for_linker = strncmp(flags, '-Wl,', 4);
    mex('-R2018a', '-output', gateway, sources{:}, flags{~for_linker}, ...
        strjoin([{'LDFLAGS=$LDFLAGS'}, flags(for_linker)]));
  end
end
