function report = gpunn_check(varargin)
  % GPUNN_CHECK Examine this machine's GPU set-up.
  %   REPORT = GPUNN_CHECK() is `gpunn-config --check --json` as a struct. A broken install is no
  %   error: REPORT.ok is false, and REPORT.findings(1) has the cause and the fix.
  %   GPUNN_CHECK('cuda', 'cudnn') names what must work. Without an output it prints the findings.
  found = jsondecode(gateway('check', strjoin(varargin, ',')));
  if nargout > 0
    report = found;
    return
  end
  for finding = found.findings(:)'
    fprintf('%s: %s\n', finding.severity, finding.message);
    if ~isempty(finding.fix)
      fprintf('  To fix it: %s\n', finding.fix);
    end
  end
  verdicts = {'The check found a fault.', 'The check passed.'};
  disp(verdicts{found.ok + 1});
end
