# Health checks for ToolHive's kinds. Paste them into Argo CD's argocd-cm, or:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file config/argocd/argocd-cm.yaml
#
# A sync with waves waits for as long as an object is neither Healthy nor Degraded.
# So a vMCP is never Progressing, and a backend is for at most ten minutes.
# The scripts need no useOpenLibs.
data:
  resource.customizations.health.toolhive.stacklok.dev_VirtualMCPServer: |
    local status = obj.status or {}
    local conditions = status.conditions or {}
    local verified
    for i = 1, #conditions do
      local condition = conditions[i]
      if condition.type == "ToolsVerified" and (condition.observedGeneration or 0) >= obj.metadata.generation then
        verified = condition
      end
    end

    -- ToolHive's phase does not show every spec that it fails to deploy.
    if verified ~= nil and (verified.status == "False" or verified.reason == "ToolHiveFailed") then
      return {status = "Degraded", message = verified.message}
    end
    -- Sound tools must not hide a server that ToolHive itself cannot run.
    if status.phase == "Failed" or status.phase == "Degraded" then
      return {status = "Degraded", message = status.message or ("ToolHive reports " .. status.phase .. ".")}
    end
    -- The verdict may never come: vmcp-guard may be down, or its audit off.
    if verified == nil then
      return {status = "Healthy", message = "vmcp-guard has not checked this spec yet."}
    end
    -- Argo CD shows no admission warnings, so this message is where they appear.
    return {status = "Healthy", message = verified.message}

  resource.customizations.health.toolhive.stacklok.dev_MCPServer: &backend |
    local spec = obj.spec or {}
    local status = obj.status or {}
    local message = status.message or ("ToolHive reports " .. (status.phase or "nothing") .. ".")

    -- ToolHive leaves an MCPRemoteProxy with no replicas Pending for good.
    if spec.replicas == 0 or spec.backendReplicas == 0 then
      return {status = "Healthy", message = "It is scaled to zero."}
    end
    -- ToolHive does not advance observedGeneration for a spec that it fails.
    if status.phase == "Failed" then
      return {status = "Degraded", message = message}
    end
    if status.phase == nil or (status.observedGeneration or obj.metadata.generation) < obj.metadata.generation then
      message = "Waiting for ToolHive to see this spec."
    elseif status.phase == "Ready" or status.phase == "Valid" or status.phase == "Stopped" then
      return {status = "Healthy", message = message}
    end

    -- Kubernetes writes times in UTC and in one format, so they compare as text.
    local changed = obj.metadata.creationTimestamp or ""
    local function includeTimes(items, field)
      for i = 1, #items do
        if (items[i][field] or "") > changed then
          changed = items[i][field]
        end
      end
    end
    includeTimes(obj.metadata.managedFields or {}, "time")
    includeTimes(status.conditions or {}, "lastTransitionTime")

    local os = require and require("os")
    if os and changed ~= "" then
      -- Argo CD formats a given time in its own zone, so shift the time to UTC first.
      local now = os.time(os.date("!*t"))
      if changed < os.date("%Y-%m-%dT%H:%M:%SZ", now - 10 * 60) then
        return {status = "Degraded", message = "It has made no progress for ten minutes. " .. message}
      end
    end
    return {status = "Progressing", message = message}
  resource.customizations.health.toolhive.stacklok.dev_MCPRemoteProxy: *backend
  resource.customizations.health.toolhive.stacklok.dev_MCPServerEntry: *backend
