<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="zh_CN">
<context>
    <name>AgentCard</name>
    <message>
        <source>Looking for agents…</source>
        <translation>正在查找智能体…</translation>
    </message>
    <message>
        <source>The agents cannot be listed</source>
        <translation>无法列出智能体</translation>
    </message>
</context>
<context>
    <name>AgentController</name>
    <message>
        <source>Installing…</source>
        <translation>正在安装…</translation>
    </message>
    <message>
        <source>Installed. Sign in, unless you already have.</source>
        <translation>已安装。如果尚未登录，请先登录。</translation>
    </message>
    <message>
        <source>The install was cancelled.</source>
        <translation>安装已取消。</translation>
    </message>
    <message>
        <source>npm could not reach its registry. Check your network, proxy or mirror, and try again.</source>
        <translation>npm 无法连接软件源。请检查网络、代理或镜像后重试。</translation>
    </message>
    <message>
        <source>npm does not trust its registry&apos;s certificate. Check your proxy or its cafile setting.</source>
        <translation>npm 不信任软件源的证书。请检查代理或 npm 的 cafile 设置。</translation>
    </message>
    <message>
        <source>Your npm registry does not offer this package. Check your .npmrc.</source>
        <translation>你的 npm 软件源没有提供这个包。请检查 .npmrc。</translation>
    </message>
    <message>
        <source>npm could not write its files. Close the agent if it runs, and try again.</source>
        <translation>npm 无法写入文件。如果该智能体正在运行，请先关闭再重试。</translation>
    </message>
    <message>
        <source>The disk is full. Free some space, and try again.</source>
        <translation>磁盘已满。请释放空间后重试。</translation>
    </message>
    <message>
        <source>This agent needs a newer Node.js, or another system.</source>
        <translation>这个智能体需要更新的 Node.js，或不支持当前系统。</translation>
    </message>
    <message>
        <source>npm could not install it.</source>
        <translation>npm 未能安装。</translation>
    </message>
    <message>
        <source>Finish signing in in the terminal that has opened.</source>
        <translation>请在打开的终端中完成登录。</translation>
    </message>
    <message>
        <source>The key is in the keyring.</source>
        <translation>密钥已存入密钥环。</translation>
    </message>
    <message>
        <source>The key was removed.</source>
        <translation>密钥已移除。</translation>
    </message>
</context>
<context>
    <name>AgentEntry</name>
    <message>
        <source>Install</source>
        <translation>安装</translation>
    </message>
    <message>
        <source>Sign in…</source>
        <translation>登录…</translation>
    </message>
    <message>
        <source>{0} queued</source>
        <translation>{0} 项排队中</translation>
    </message>
    <message>
        <source>Installed</source>
        <translation>已安装</translation>
    </message>
    <message>
        <source>Installs through npm, into Deputize&apos;s folder</source>
        <translation>通过 npm 安装到 Deputize 的文件夹</translation>
    </message>
    <message>
        <source>Cancel</source>
        <translation>取消</translation>
    </message>
    <message>
        <source>What npm said…</source>
        <translation>npm 的输出…</translation>
    </message>
    <message>
        <source>Running {0} of at most {1}</source>
        <translation>正在运行 {0} 个，最多 {1} 个</translation>
    </message>
    <message>
        <source>Signed in</source>
        <translation>已登录</translation>
    </message>
    <message>
        <source>Signed out</source>
        <translation>未登录</translation>
    </message>
    <message>
        <source>Missing</source>
        <translation>未安装</translation>
    </message>
    <message>
        <source>Change key…</source>
        <translation>更换密钥…</translation>
    </message>
    <message>
        <source>Add key…</source>
        <translation>添加密钥…</translation>
    </message>
    <message>
        <source>{0}% of its {1} limit used</source>
        <translation>{1} 额度已用 {0}%</translation>
    </message>
    <message>
        <source>resets at {0}</source>
        <translation>{0} 重置</translation>
    </message>
    <message>
        <source>What npm said</source>
        <translation>npm 的输出</translation>
    </message>
    <message>
        <source>Close</source>
        <translation>关闭</translation>
    </message>
</context>
<context>
    <name>App</name>
    <message>
        <source>The service ended unexpectedly, and is starting again. No task is lost.</source>
        <translation>服务意外终止，正在重新启动。任务不会丢失。</translation>
    </message>
</context>
<context>
    <name>Board</name>
    <message>
        <source>Delete…</source>
        <translation>删除…</translation>
    </message>
    <message>
        <source>Edit…</source>
        <translation>编辑…</translation>
    </message>
    <message>
        <source>Open</source>
        <translation>打开</translation>
    </message>
    <message>
        <source>Stop</source>
        <translation>停止</translation>
    </message>
    <message>
        <source>Mark complete</source>
        <translation>标记为完成</translation>
    </message>
    <message>
        <source>Send back…</source>
        <translation>退回…</translation>
    </message>
    <message>
        <source>Resume…</source>
        <translation>恢复…</translation>
    </message>
    <message>
        <source>Respond</source>
        <translation>去处理</translation>
    </message>
    <message>
        <source>Verify…</source>
        <translation>验收…</translation>
    </message>
    <message>
        <source>Execute</source>
        <translation>执行</translation>
    </message>
    <message>
        <source>Did not pass</source>
        <translation>未通过验收</translation>
    </message>
    <message>
        <source>High</source>
        <translation>高</translation>
    </message>
    <message>
        <source>Medium</source>
        <translation>中</translation>
    </message>
    <message>
        <source>Low</source>
        <translation>低</translation>
    </message>
</context>
<context>
    <name>BoardPage</name>
    <message>
        <source>Workspace</source>
        <translation>工作区</translation>
    </message>
    <message>
        <source>Add a folder…</source>
        <translation>添加文件夹…</translation>
    </message>
    <message>
        <source>Remove…</source>
        <translation>移除…</translation>
    </message>
    <message>
        <source>New card</source>
        <translation>新建卡片</translation>
    </message>
    <message>
        <source>A workspace is a project&apos;s folder. Each has a board, where you and your coding agent
write cards, hand them to agents, and verify what comes back.</source>
        <translation>工作区就是一个项目的文件夹。每个工作区都有一块看板，
你和编程智能体在上面写卡片、交给智能体执行，再验收结果。</translation>
    </message>
    <message>
        <source>No workspace yet</source>
        <translation>还没有工作区</translation>
    </message>
    <message>
        <source>Switch it on to see this board.</source>
        <translation>开启服务后即可查看此看板。</translation>
    </message>
    <message>
        <source>Plan work as cards, and follow it until it is verified.</source>
        <translation>用卡片规划工作，一直跟进到验收。</translation>
    </message>
    <message>
        <source>Remove the workspace “{0}”? Its folder is not touched. Its cards stay under Tasks, and return to a workspace of the same name.</source>
        <translation>移除工作区“{0}”吗？其文件夹不受影响。其卡片仍保留在“任务”中，添加同名工作区后会回到看板。</translation>
    </message>
    <message>
        <source>Remove</source>
        <translation>移除</translation>
    </message>
</context>
<context>
    <name>BudgetFields</name>
    <message>
        <source>Most dollars</source>
        <translation>费用上限（美元）</translation>
    </message>
    <message>
        <source>Most tokens</source>
        <translation>Token 上限</translation>
    </message>
    <message>
        <source>Most minutes</source>
        <translation>时长上限（分钟）</translation>
    </message>
    <message>
        <source>The usual</source>
        <translation>默认</translation>
    </message>
    <message>
        <source>A limit is a number above zero, such as 2.5 or 200000.</source>
        <translation>上限须为大于零的数字，例如 2.5 或 200000。</translation>
    </message>
</context>
<context>
    <name>CardBar</name>
    <message>
        <source>Delete “{0}”, with its history? Changes that it made to your files stay.</source>
        <translation>删除“{0}”及其记录吗？它对你的文件所做的改动会保留。</translation>
    </message>
    <message>
        <source>Delete</source>
        <translation>删除</translation>
    </message>
    <message>
        <source>No card is selected</source>
        <translation>未选择卡片</translation>
    </message>
    <message>
        <source>Pick one to execute, verify or edit it.</source>
        <translation>选择一张卡片即可执行、验收或编辑。</translation>
    </message>
</context>
<context>
    <name>CardDialog</name>
    <message>
        <source>Edit card</source>
        <translation>编辑卡片</translation>
    </message>
    <message>
        <source>New card</source>
        <translation>新建卡片</translation>
    </message>
    <message>
        <source>Title</source>
        <translation>标题</translation>
    </message>
    <message>
        <source>Description</source>
        <translation>描述</translation>
    </message>
    <message>
        <source>What should the agent do?</source>
        <translation>要让智能体做什么？</translation>
    </message>
    <message>
        <source>Acceptance criteria</source>
        <translation>验收标准</translation>
    </message>
    <message>
        <source>How will you tell that it is done?</source>
        <translation>怎样才算完成？</translation>
    </message>
    <message>
        <source>{0} (not installed)</source>
        <translation>{0}（未安装）</translation>
    </message>
    <message>
        <source>Priority</source>
        <translation>优先级</translation>
    </message>
    <message>
        <source>Save</source>
        <translation>保存</translation>
    </message>
    <message>
        <source>Add card</source>
        <translation>添加卡片</translation>
    </message>
    <message>
        <source>It has begun, so its agent hears of an edit when it next goes on.</source>
        <translation>此任务已开始，智能体下次继续时才会得知所做的修改。</translation>
    </message>
</context>
<context>
    <name>Columns</name>
    <message>
        <source>To do</source>
        <translation>待办</translation>
    </message>
    <message>
        <source>New cards wait here until you execute them.</source>
        <translation>新卡片在这里等你执行。</translation>
    </message>
    <message>
        <source>Executing</source>
        <translation>执行中</translation>
    </message>
    <message>
        <source>No agent is at work.</source>
        <translation>没有智能体在工作。</translation>
    </message>
    <message>
        <source>Completed</source>
        <translation>已完成</translation>
    </message>
    <message>
        <source>Finished work waits here for you to verify it.</source>
        <translation>完成的工作在这里等你验收。</translation>
    </message>
    <message>
        <source>Verified</source>
        <translation>已验收</translation>
    </message>
    <message>
        <source>Work that has passed ends up here.</source>
        <translation>通过验收的工作会放在这里。</translation>
    </message>
</context>
<context>
    <name>CommitDialog</name>
    <message>
        <source>Commit this work</source>
        <translation>提交这些改动</translation>
    </message>
    <message>
        <source>Commit message</source>
        <translation>提交说明</translation>
    </message>
    <message>
        <source>The branch that is checked out</source>
        <translation>当前分支</translation>
    </message>
    <message>
        <source>A new branch</source>
        <translation>新分支</translation>
    </message>
    <message>
        <source>Commit to</source>
        <translation>提交到</translation>
    </message>
    <message>
        <source>The new branch&apos;s name</source>
        <translation>新分支的名称</translation>
    </message>
    <message>
        <source>Commit</source>
        <translation>提交</translation>
    </message>
    <message>
        <source>The work goes into your files and one commit. Your own edits stay uncommitted.</source>
        <translation>改动会写入你的文件，并生成一次提交。你自己的修改保持未提交。</translation>
    </message>
    <message>
        <source>Your files and the branch that is checked out stay as they are. Nothing is pushed.</source>
        <translation>你的文件和当前分支保持不变，也不会推送。</translation>
    </message>
</context>
<context>
    <name>Composer</name>
    <message>
        <source>Message to the worker</source>
        <translation>发给执行者的消息</translation>
    </message>
    <message>
        <source>Send</source>
        <translation>发送</translation>
    </message>
    <message>
        <source>Enter sends. Shift+Enter begins a line.</source>
        <translation>Enter 发送，Shift+Enter 换行。</translation>
    </message>
    <message>
        <source>Your answer</source>
        <translation>你的回答</translation>
    </message>
    <message>
        <source>Further instructions, if any</source>
        <translation>补充指示（可选）</translation>
    </message>
    <message>
        <source>What should the worker do next?</source>
        <translation>接下来要执行者做什么？</translation>
    </message>
    <message>
        <source>Steer the worker</source>
        <translation>随时纠正执行者</translation>
    </message>
    <message>
        <source>A message can have up to {0} images.</source>
        <translation>一条消息最多可以有 {0} 张图片。</translation>
    </message>
</context>
<context>
    <name>Connection</name>
    <message>
        <source>The service&apos;s reply could not be read.</source>
        <translation>无法读取服务的回复。</translation>
    </message>
    <message>
        <source>Switch it off and on again.</source>
        <translation>请关闭服务后重新开启。</translation>
    </message>
    <message>
        <source>No task is lost. See its log under Settings, then switch it on again.</source>
        <translation>任务不会丢失。请在“设置”中查看日志，然后重新开启。</translation>
    </message>
    <message>
        <source>The service keeps ending unexpectedly.</source>
        <translation>服务多次意外终止。</translation>
    </message>
</context>
<context>
    <name>ConsentDialog</name>
    <message>
        <source>Changes</source>
        <translation>改动</translation>
    </message>
</context>
<context>
    <name>Conversation</name>
    <message>
        <source>Brief</source>
        <translation>任务说明</translation>
    </message>
    <message>
        <source>From Deputize</source>
        <translation>来自 Deputize</translation>
    </message>
    <message>
        <source>Question</source>
        <translation>提问</translation>
    </message>
    <message>
        <source>Result</source>
        <translation>结果</translation>
    </message>
    <message>
        <source>Failed</source>
        <translation>失败</translation>
    </message>
    <message>
        <source>To the worker</source>
        <translation>发给执行者</translation>
    </message>
    <message>
        <source>The worker gave no answer.</source>
        <translation>执行者没有给出回答。</translation>
    </message>
    <message>
        <source>Show less</source>
        <translation>收起</translation>
    </message>
    <message>
        <source>Show all</source>
        <translation>显示全部</translation>
    </message>
    <message>
        <source>allowed</source>
        <translation>已允许</translation>
    </message>
    <message>
        <source>approved</source>
        <translation>已批准</translation>
    </message>
    <message>
        <source>refused</source>
        <translation>已拒绝</translation>
    </message>
    <message>
        <source>not asked</source>
        <translation>未经询问</translation>
    </message>
    <message>
        <source>check passed</source>
        <translation>检查通过</translation>
    </message>
    <message>
        <source>check failed</source>
        <translation>检查失败</translation>
    </message>
    <message>
        <source>exit code {0}</source>
        <translation>退出码 {0}</translation>
    </message>
    <message>
        <source>show output</source>
        <translation>显示输出</translation>
    </message>
    <message>
        <source>show all</source>
        <translation>显示全部</translation>
    </message>
    <message>
        <source>hide</source>
        <translation>收起</translation>
    </message>
</context>
<context>
    <name>ConversationView</name>
    <message>
        <source>Conversation</source>
        <translation>对话</translation>
    </message>
    <message>
        <source>Copy</source>
        <translation>复制</translation>
    </message>
    <message>
        <source>Go to the latest</source>
        <translation>回到最新</translation>
    </message>
    <message>
        <source>Open this address in your browser?

{0}</source>
        <translation>要在浏览器中打开这个地址吗？

{0}</translation>
    </message>
    <message>
        <source>Open</source>
        <translation>打开</translation>
    </message>
    <message>
        <source>Only web addresses are opened from here.

{0}</source>
        <translation>这里只能打开网址。

{0}</translation>
    </message>
</context>
<context>
    <name>DayChart</name>
    <message>
        <source>d MMM</source>
        <translation>M月d日</translation>
    </message>
    <message>
        <source>Today</source>
        <translation>今天</translation>
    </message>
</context>
<context>
    <name>Depth</name>
    <message>
        <source>Service</source>
        <translation>服务</translation>
    </message>
    <message>
        <source>Entry</source>
        <translation>条目</translation>
    </message>
    <message>
        <source>Handshake</source>
        <translation>握手</translation>
    </message>
    <message>
        <source>Call</source>
        <translation>调用</translation>
    </message>
    <message>
        <source>Host</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>Hosts</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>Config</source>
        <translation>配置</translation>
    </message>
    <message>
        <source>Unattended</source>
        <translation>无人值守</translation>
    </message>
    <message>
        <source>Settings</source>
        <translation>设置</translation>
    </message>
    <message>
        <source>History</source>
        <translation>历史记录</translation>
    </message>
    <message>
        <source>Keyring</source>
        <translation>密钥环</translation>
    </message>
    <message>
        <source>Sandbox</source>
        <translation>沙箱</translation>
    </message>
    <message>
        <source>Agent</source>
        <translation>智能体</translation>
    </message>
    <message>
        <source>Tasks</source>
        <translation>任务</translation>
    </message>
</context>
<context>
    <name>Details</name>
    <message>
        <source>budget {0}</source>
        <translation>预算 {0}</translation>
    </message>
    <message>
        <source>no sandbox</source>
        <translation>无沙箱</translation>
    </message>
    <message>
        <source>It waits because {0} is running as many tasks as it may.</source>
        <translation>{0} 同时运行的任务已达上限，正在等待。</translation>
    </message>
    <message>
        <source>It waits for an earlier task in the same conversation.</source>
        <translation>正在等待同一对话中更早的任务。</translation>
    </message>
    <message>
        <source>It waits for {0}.</source>
        <translation>正在等待 {0}。</translation>
    </message>
    <message>
        <source>It waits for a rate limit, and goes on at {0}.</source>
        <translation>正在等待限额重置，将于 {0} 继续。</translation>
    </message>
    <message>
        <source>Messages that the worker has yet to read: {0}</source>
        <translation>执行者还有 {0} 条消息未读</translation>
    </message>
    <message>
        <source>{0} tokens</source>
        <translation>{0} Token</translation>
    </message>
    <message>
        <source>{0} min</source>
        <translation>{0} 分钟</translation>
    </message>
    <message>
        <source>On</source>
        <translation>已开启</translation>
    </message>
    <message>
        <source>Off, by your choice</source>
        <translation>已按你的设置关闭</translation>
    </message>
    <message>
        <source>Not available on this computer</source>
        <translation>在这台电脑上不可用</translation>
    </message>
    <message>
        <source>Agent</source>
        <translation>智能体</translation>
    </message>
    <message>
        <source>Model</source>
        <translation>模型</translation>
    </message>
    <message>
        <source>Used</source>
        <translation>用量</translation>
    </message>
    <message>
        <source>Budget</source>
        <translation>预算</translation>
    </message>
    <message>
        <source>Sandbox</source>
        <translation>沙箱</translation>
    </message>
    <message>
        <source>Time at work</source>
        <translation>工作时长</translation>
    </message>
    <message>
        <source>Delegated by</source>
        <translation>委派者</translation>
    </message>
    <message>
        <source>You</source>
        <translation>你</translation>
    </message>
    <message>
        <source>Created</source>
        <translation>创建时间</translation>
    </message>
    <message>
        <source>Folder</source>
        <translation>文件夹</translation>
    </message>
    <message>
        <source>Worktree</source>
        <translation>工作树</translation>
    </message>
    <message>
        <source>Branch</source>
        <translation>分支</translation>
    </message>
    <message>
        <source>Group</source>
        <translation>分组</translation>
    </message>
    <message>
        <source>Id</source>
        <translation>编号</translation>
    </message>
    <message>
        <source>Checked by Deputize</source>
        <translation>Deputize 的检查</translation>
    </message>
    <message>
        <source>Handoff</source>
        <translation>交接</translation>
    </message>
</context>
<context>
    <name>Dialog</name>
    <message>
        <source>Cancel</source>
        <translation>取消</translation>
    </message>
</context>
<context>
    <name>DiffView</name>
    <message>
        <source>Diff</source>
        <translation>差异</translation>
    </message>
</context>
<context>
    <name>Effort</name>
    <message>
        <source>Minimal</source>
        <translation>最低</translation>
    </message>
    <message>
        <source>Low</source>
        <translation>低</translation>
    </message>
    <message>
        <source>Medium</source>
        <translation>中</translation>
    </message>
    <message>
        <source>High</source>
        <translation>高</translation>
    </message>
    <message>
        <source>Very high</source>
        <translation>很高</translation>
    </message>
    <message>
        <source>Maximum</source>
        <translation>最高</translation>
    </message>
</context>
<context>
    <name>EffortCard</name>
    <message>
        <source>The agent&apos;s default</source>
        <translation>智能体的默认值</translation>
    </message>
</context>
<context>
    <name>FeedbackDialog</name>
    <message>
        <source>Send back</source>
        <translation>退回</translation>
    </message>
    <message>
        <source>Resume</source>
        <translation>恢复</translation>
    </message>
    <message>
        <source>What should be different?</source>
        <translation>需要改哪些地方？</translation>
    </message>
    <message>
        <source>Further instructions, if any</source>
        <translation>补充指示（可选）</translation>
    </message>
    <message>
        <source>Feedback</source>
        <translation>反馈</translation>
    </message>
    <message>
        <source>The agent goes on in the same conversation.</source>
        <translation>智能体会在同一对话中继续。</translation>
    </message>
</context>
<context>
    <name>FileList</name>
    <message>
        <source>Changed files</source>
        <translation>改动的文件</translation>
    </message>
</context>
<context>
    <name>Gating</name>
    <message>
        <source>Every action is checked first</source>
        <translation>每个操作都先经过检查</translation>
    </message>
    <message>
        <source>Most actions are checked first</source>
        <translation>大多数操作先经过检查</translation>
    </message>
    <message>
        <source>Some actions are only checked afterwards</source>
        <translation>部分操作只能事后核查</translation>
    </message>
</context>
<context>
    <name>Graph</name>
    <message>
        <source>Tasks: {0}</source>
        <translation>{0} 个任务</translation>
    </message>
</context>
<context>
    <name>Headline</name>
    <message>
        <source>Starting…</source>
        <translation>正在启动…</translation>
    </message>
    <message>
        <source>Stopping…</source>
        <translation>正在停止…</translation>
    </message>
    <message>
        <source>On, but not reachable</source>
        <translation>已开启，但无法连接</translation>
    </message>
    <message>
        <source>Off: it failed</source>
        <translation>已关闭：出错</translation>
    </message>
    <message>
        <source>Off</source>
        <translation>已关闭</translation>
    </message>
    <message>
        <source>On: {0} for you</source>
        <translation>已开启：{0} 项待处理</translation>
    </message>
    <message>
        <source>On: {0} running</source>
        <translation>已开启：{0} 项运行中</translation>
    </message>
    <message>
        <source>On</source>
        <translation>已开启</translation>
    </message>
</context>
<context>
    <name>HostMenu</name>
    <message>
        <source>Attach to</source>
        <translation>接入宿主</translation>
    </message>
    <message>
        <source>No host was found</source>
        <translation>未找到宿主</translation>
    </message>
</context>
<context>
    <name>HostState</name>
    <message>
        <source>Not installed</source>
        <translation>未安装</translation>
    </message>
    <message>
        <source>Not attached</source>
        <translation>未接入</translation>
    </message>
    <message>
        <source>Attached</source>
        <translation>已接入</translation>
    </message>
    <message>
        <source>Withdrawn while off</source>
        <translation>关闭期间已撤下</translation>
    </message>
    <message>
        <source>Entry was removed</source>
        <translation>条目已被移除</translation>
    </message>
    <message>
        <source>Program has moved</source>
        <translation>程序已移动</translation>
    </message>
    <message>
        <source>Name is taken</source>
        <translation>名称已被占用</translation>
    </message>
    <message>
        <source>Cannot be read</source>
        <translation>无法读取</translation>
    </message>
</context>
<context>
    <name>HostsPage</name>
    <message>
        <source>Hosts</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>Host</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>State</source>
        <translation>状态</translation>
    </message>
    <message>
        <source>Report</source>
        <translation>报告</translation>
    </message>
    <message>
        <source>Config snippet</source>
        <translation>配置片段</translation>
    </message>
    <message>
        <source>Attach…</source>
        <translation>接入…</translation>
    </message>
    <message>
        <source>Detach…</source>
        <translation>断开…</translation>
    </message>
    <message>
        <source>Verify</source>
        <translation>验证</translation>
    </message>
    <message>
        <source>Copy</source>
        <translation>复制</translation>
    </message>
    <message>
        <source>Undo repair</source>
        <translation>撤销修复</translation>
    </message>
    <message>
        <source>Check configs…</source>
        <translation>检查配置…</translation>
    </message>
    <message>
        <source>Attach all…</source>
        <translation>全部接入…</translation>
    </message>
    <message>
        <source>Or paste this into its config yourself</source>
        <translation>也可以自行粘贴到它的配置中</translation>
    </message>
    <message>
        <source>The agents you work in. Attach one, and it can delegate.</source>
        <translation>你日常使用的智能体。接入后即可委派任务。</translation>
    </message>
    <message>
        <source>Verify proves the link step by step: service, entry, handshake, call, and the host itself.</source>
        <translation>验证会逐步检查连接：服务、条目、握手、调用，以及宿主本身。</translation>
    </message>
    <message>
        <source>Copied</source>
        <translation>已复制</translation>
    </message>
    <message>
        <source>Working…</source>
        <translation>正在处理…</translation>
    </message>
    <message>
        <source>Attaching adds one entry to the host&apos;s config, and changes nothing else.</source>
        <translation>接入只会在宿主的配置中添加一个条目，不改动其他内容。</translation>
    </message>
    <message>
        <source>The entry reaches every window of its host. Those that are open need a restart.</source>
        <translation>该条目对宿主的所有窗口生效，已打开的窗口需要重启。</translation>
    </message>
    <message>
        <source>Attach</source>
        <translation>接入</translation>
    </message>
    <message>
        <source>Only the entry that Deputize added is removed.</source>
        <translation>只会移除 Deputize 添加的条目。</translation>
    </message>
    <message>
        <source>Detach</source>
        <translation>断开</translation>
    </message>
    <message>
        <source>No faults found.</source>
        <translation>未发现问题。</translation>
    </message>
    <message>
        <source>Repair</source>
        <translation>修复</translation>
    </message>
    <message>
        <source>These changes let the hosts start their servers. You can undo them.</source>
        <translation>这些改动能让宿主启动各自的服务器，并且可以撤销。</translation>
    </message>
</context>
<context>
    <name>Images</name>
    <message>
        <source>Remove</source>
        <translation>移除</translation>
    </message>
    <message>
        <source>Add images…</source>
        <translation>添加图片…</translation>
    </message>
    <message>
        <source>Images</source>
        <translation>图片</translation>
    </message>
</context>
<context>
    <name>KeyDialog</name>
    <message>
        <source>API key for {0}</source>
        <translation>{0} 的 API 密钥</translation>
    </message>
    <message>
        <source>Paste the key</source>
        <translation>粘贴密钥</translation>
    </message>
    <message>
        <source>Store</source>
        <translation>保存</translation>
    </message>
    <message>
        <source>Remove the stored key</source>
        <translation>移除已保存的密钥</translation>
    </message>
    <message>
        <source>It is kept in your system&apos;s keyring, and never in a file.</source>
        <translation>密钥保存在系统密钥环中，不会写入文件。</translation>
    </message>
</context>
<context>
    <name>LandingPanel</name>
    <message>
        <source>Apply</source>
        <translation>应用</translation>
    </message>
    <message>
        <source>Commit…</source>
        <translation>提交…</translation>
    </message>
    <message>
        <source>Undo…</source>
        <translation>撤销…</translation>
    </message>
    <message>
        <source>Discard…</source>
        <translation>丢弃…</translation>
    </message>
    <message>
        <source>Send back to redo</source>
        <translation>退回重做</translation>
    </message>
    <message>
        <source>And {0} more, under Details</source>
        <translation>还有 {0} 个，见“详情”</translation>
    </message>
    <message>
        <source>Put it back</source>
        <translation>恢复改动</translation>
    </message>
    <message>
        <source>Apply the ticked files</source>
        <translation>应用勾选的文件</translation>
    </message>
    <message>
        <source>Working on it…</source>
        <translation>正在处理…</translation>
    </message>
    <message>
        <source>Could not be undone</source>
        <translation>无法撤销</translation>
    </message>
    <message>
        <source>In conflict</source>
        <translation>有冲突</translation>
    </message>
    <message>
        <source>In a worktree</source>
        <translation>在工作树中</translation>
    </message>
    <message>
        <source>On the branch {0}</source>
        <translation>已提交到分支 {0}</translation>
    </message>
    <message>
        <source>It changed nothing</source>
        <translation>没有任何更改</translation>
    </message>
    <message>
        <source>Changed your files directly</source>
        <translation>已直接改动你的文件</translation>
    </message>
    <message>
        <source>Not applied</source>
        <translation>尚未应用</translation>
    </message>
    <message>
        <source>Applied to your files</source>
        <translation>已应用到你的文件</translation>
    </message>
    <message>
        <source>Undone</source>
        <translation>已撤销</translation>
    </message>
    <message>
        <source>Discarded</source>
        <translation>已丢弃</translation>
    </message>
    <message>
        <source>Its changes are still in your files.</source>
        <translation>它的更改仍在你的文件中。</translation>
    </message>
    <message>
        <source>Its result was rejected. Resume it before you apply it.</source>
        <translation>它的结果已被驳回。请先继续该任务，再应用。</translation>
    </message>
    <message>
        <source>Its files have changed since its checks ran.</source>
        <translation>检查运行之后，它的文件又有改动。</translation>
    </message>
    <message>
        <source>None of your files was changed.</source>
        <translation>你的文件均未改动。</translation>
    </message>
    <message>
        <source>Review the result before you apply it.</source>
        <translation>请先审核结果再应用。</translation>
    </message>
    <message>
        <source>The worker did not finish.</source>
        <translation>执行者没有完成。</translation>
    </message>
    <message>
        <source>No check has run on this work.</source>
        <translation>这些改动还没有经过任何检查。</translation>
    </message>
    <message>
        <source>This entry has not won the race, so its checks may not pass. Apply it all the same?</source>
        <translation>此方案未赢得竞赛，可能无法通过检查。仍要应用吗？</translation>
    </message>
    <message>
        <source>Discard this work, and remove its worktree? You can still apply it for 30 days.</source>
        <translation>要丢弃这些改动并删除其工作树吗？30 天内仍可应用。</translation>
    </message>
    <message>
        <source>{0} Apply it all the same?</source>
        <translation>{0} 仍要应用吗？</translation>
    </message>
    <message>
        <source>Committed as {0}.</source>
        <translation>已提交：{0}。</translation>
    </message>
    <message>
        <source>Discard</source>
        <translation>丢弃</translation>
    </message>
</context>
<context>
    <name>Language</name>
    <message>
        <source>English</source>
        <translation>简体中文</translation>
    </message>
</context>
<context>
    <name>Leaks</name>
    <message>
        <source>No leaked MCP servers</source>
        <translation>没有泄漏的 MCP 服务器</translation>
    </message>
    <message>
        <source>Leaked MCP servers: {0} ({1})</source>
        <translation>泄漏的 MCP 服务器：{0} 个（{1}）</translation>
    </message>
</context>
<context>
    <name>ListCard</name>
    <message>
        <source>Add</source>
        <translation>添加</translation>
    </message>
    <message>
        <source>Remove</source>
        <translation>移除</translation>
    </message>
    <message>
        <source>None yet.</source>
        <translation>暂无。</translation>
    </message>
    <message>
        <source>Allow</source>
        <translation>允许</translation>
    </message>
    <message>
        <source>Ask</source>
        <translation>询问</translation>
    </message>
    <message>
        <source>Deny</source>
        <translation>禁止</translation>
    </message>
    <message>
        <source>Command, such as make deploy</source>
        <translation>命令，例如 make deploy</translation>
    </message>
    <message>
        <source>Verdict</source>
        <translation>裁定</translation>
    </message>
    <message>
        <source>Part of a server&apos;s name or command</source>
        <translation>服务器名称或命令的一部分</translation>
    </message>
    <message>
        <source>Name</source>
        <translation>名称</translation>
    </message>
    <message>
        <source>Folder</source>
        <translation>文件夹</translation>
    </message>
    <message>
        <source>Remove {0}, with its worktree settings? The folder is not touched.</source>
        <translation>要移除 {0} 及其工作树设置吗？文件夹本身不受影响。</translation>
    </message>
    <message>
        <source>Worktrees…</source>
        <translation>工作树…</translation>
    </message>
    <message>
        <source>Command, if not the usual</source>
        <translation>命令（可选）</translation>
    </message>
    <message>
        <source>Model, if not the usual</source>
        <translation>模型（可选）</translation>
    </message>
    <message>
        <source>Remove “{0}” from config.toml, with its arguments and variables?</source>
        <translation>从 config.toml 中移除“{0}”及其参数和环境变量？</translation>
    </message>
</context>
<context>
    <name>NewTaskDialog</name>
    <message>
        <source>New task</source>
        <translation>新建任务</translation>
    </message>
    <message>
        <source>Task</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>Say what to do, and how to tell that it is done.</source>
        <translation>说明要做什么，以及怎样才算完成。</translation>
    </message>
    <message>
        <source>Edit and run</source>
        <translation>编辑并运行</translation>
    </message>
    <message>
        <source>Read and check</source>
        <translation>读取并检查</translation>
    </message>
    <message>
        <source>Read only</source>
        <translation>只读</translation>
    </message>
    <message>
        <source>Rights</source>
        <translation>权限</translation>
    </message>
    <message>
        <source>Folder</source>
        <translation>文件夹</translation>
    </message>
    <message>
        <source>Start task</source>
        <translation>开始任务</translation>
    </message>
    <message>
        <source>Browse…</source>
        <translation>浏览…</translation>
    </message>
    <message>
        <source>Start race</source>
        <translation>开始竞赛</translation>
    </message>
</context>
<context>
    <name>NewTerminalDialog</name>
    <message>
        <source>New terminal</source>
        <translation>新建终端</translation>
    </message>
    <message>
        <source>Workspace</source>
        <translation>工作区</translation>
    </message>
    <message>
        <source>Run</source>
        <translation>运行</translation>
    </message>
    <message>
        <source>Your shell</source>
        <translation>你的 Shell</translation>
    </message>
    <message>
        <source>Open</source>
        <translation>打开</translation>
    </message>
    <message>
        <source>Add a folder…</source>
        <translation>添加文件夹…</translation>
    </message>
    <message>
        <source>An agent is attached to Deputize for this launch only. These are the hosts that can be; the agents that execute tasks are on the Workers page.</source>
        <translation>智能体仅在本次启动中接入 Deputize。这里列出的是可以这样接入的宿主；执行任务的智能体见“执行者”页面。</translation>
    </message>
    <message>
        <source>Add a project&apos;s folder to make your first workspace.</source>
        <translation>添加项目文件夹，创建第一个工作区。</translation>
    </message>
</context>
<context>
    <name>Notices</name>
    <message>
        <source>And {0} more</source>
        <translation>另有 {0} 项</translation>
    </message>
</context>
<context>
    <name>Options</name>
    <message>
        <source>Work in a worktree</source>
        <translation>在工作树中工作</translation>
    </message>
    <message>
        <source>Commands that Deputize runs afterwards, one on each line, such as npm test</source>
        <translation>Deputize 在事后运行的命令，每行一条，例如 npm test</translation>
    </message>
    <message>
        <source>Checks</source>
        <translation>检查</translation>
    </message>
    <message>
        <source>Fall back on</source>
        <translation>后备智能体</translation>
    </message>
    <message>
        <source>No other agent</source>
        <translation>无</translation>
    </message>
    <message>
        <source>Race against</source>
        <translation>竞赛对手</translation>
    </message>
    <message>
        <source>A private copy. Your files stay as they are until you apply.</source>
        <translation>使用独立副本。在你应用之前，你的文件保持不变。</translation>
    </message>
    <message>
        <source>At a rate limit, wait until it resets</source>
        <translation>遇到限额时，等待其重置</translation>
    </message>
    <message>
        <source>A task can have up to {0} checks.</source>
        <translation>一个任务最多可有 {0} 项检查。</translation>
    </message>
    <message>
        <source>Add a check: a race needs one to tell who has won.</source>
        <translation>请添加检查：竞赛需要靠它判定胜者。</translation>
    </message>
    <message>
        <source>The first agent whose checks pass wins, and the others are cancelled.</source>
        <translation>最先通过检查的智能体获胜，其余的会被取消。</translation>
    </message>
    <message>
        <source>A fallback carries on if the agent is rate-limited, signed out or missing.</source>
        <translation>智能体被限流、未登录或未安装时，由后备智能体接手。</translation>
    </message>
</context>
<context>
    <name>Outcome</name>
    <message>
        <source>This reaches every window of the host. Restart the open ones.</source>
        <translation>这对宿主的所有窗口生效，请重启已打开的窗口。</translation>
    </message>
</context>
<context>
    <name>Page</name>
    <message>
        <source>Switch on</source>
        <translation>开启服务</translation>
    </message>
    <message>
        <source>The service is off</source>
        <translation>服务已关闭</translation>
    </message>
</context>
<context>
    <name>Pages</name>
    <message>
        <source>Hosts</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>Processes</source>
        <translation>进程</translation>
    </message>
    <message>
        <source>Settings</source>
        <translation>设置</translation>
    </message>
    <message>
        <source>Tasks</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>Get started</source>
        <translation>快速上手</translation>
    </message>
    <message>
        <source>Workers</source>
        <translation>执行者</translation>
    </message>
    <message>
        <source>Terminals</source>
        <translation>终端</translation>
    </message>
    <message>
        <source>Board</source>
        <translation>看板</translation>
    </message>
</context>
<context>
    <name>ProcessesPage</name>
    <message>
        <source>Host</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>Server</source>
        <translation>服务器</translation>
    </message>
    <message>
        <source>State</source>
        <translation>状态</translation>
    </message>
    <message>
        <source>Memory</source>
        <translation>内存</translation>
    </message>
    <message>
        <source>Age</source>
        <translation>已运行</translation>
    </message>
    <message>
        <source>MCP servers</source>
        <translation>MCP 服务器</translation>
    </message>
    <message>
        <source>Process</source>
        <translation>进程</translation>
    </message>
    <message>
        <source>Command</source>
        <translation>命令</translation>
    </message>
    <message>
        <source>No MCP server is running</source>
        <translation>没有正在运行的 MCP 服务器</translation>
    </message>
    <message>
        <source>Those that your hosts start appear here.</source>
        <translation>宿主启动的服务器会显示在这里。</translation>
    </message>
    <message>
        <source>End selected…</source>
        <translation>结束所选…</translation>
    </message>
    <message>
        <source>End all orphans…</source>
        <translation>结束所有孤儿进程…</translation>
    </message>
    <message>
        <source>MCP servers on this computer, and those that their hosts left behind.</source>
        <translation>本机的 MCP 服务器，以及被宿主遗留的服务器。</translation>
    </message>
    <message>
        <source>Ending…</source>
        <translation>正在结束…</translation>
    </message>
    <message>
        <source>Looking…</source>
        <translation>正在查找…</translation>
    </message>
    <message>
        <source>These are duplicates, not orphans: their host still runs, so a chat may be using them. Select those that you want to end.</source>
        <translation>这些是重复进程，不是孤儿进程：宿主仍在运行，可能有对话正在使用它们。请选中要结束的进程。</translation>
    </message>
    <message>
        <source>Select a server to see the reason for its state.</source>
        <translation>选择一个服务器，查看其状态的原因。</translation>
    </message>
    <message>
        <source>Unknown</source>
        <translation>未知</translation>
    </message>
    <message>
        <source>{0} s</source>
        <translation>{0} 秒</translation>
    </message>
    <message>
        <source>{0} min</source>
        <translation>{0} 分钟</translation>
    </message>
    <message>
        <source>{0} h</source>
        <translation>{0} 小时</translation>
    </message>
    <message>
        <source>{0} d</source>
        <translation>{0} 天</translation>
    </message>
    <message>
        <source>End {0} of your MCP servers, with all that they started ({1})?</source>
        <translation>结束 {0} 个 MCP 服务器及其启动的所有进程（{1}）吗？</translation>
    </message>
    <message>
        <source>A chat that still uses one loses its tools until the host reconnects.</source>
        <translation>仍在使用它的对话将失去相应工具，直到宿主重新连接。</translation>
    </message>
    <message>
        <source>End</source>
        <translation>结束</translation>
    </message>
    <message>
        <source>Ended {0}, and freed about {1}.</source>
        <translation>已结束 {0} 个，释放约 {1}。</translation>
    </message>
</context>
<context>
    <name>Programs</name>
    <message>
        <source>Put one of these on your PATH: {0}.</source>
        <translation>请把以下任一程序加入 PATH：{0}。</translation>
    </message>
    <message>
        <source>No editor was found.</source>
        <translation>没有找到编辑器。</translation>
    </message>
</context>
<context>
    <name>RaceDialog</name>
    <message>
        <source>Compare the entries</source>
        <translation>比较参赛方案</translation>
    </message>
    <message>
        <source>Applying the winner discards the others. You can still read and apply them.</source>
        <translation>应用获胜方案会丢弃其余方案。之后仍可查看和应用它们。</translation>
    </message>
    <message>
        <source>Close</source>
        <translation>关闭</translation>
    </message>
</context>
<context>
    <name>RaceEntry</name>
    <message>
        <source>Changes</source>
        <translation>改动</translation>
    </message>
    <message>
        <source>Checks</source>
        <translation>检查</translation>
    </message>
    <message>
        <source>Parts of the entry</source>
        <translation>方案的各个部分</translation>
    </message>
    <message>
        <source>Open task</source>
        <translation>打开任务</translation>
    </message>
    <message>
        <source>Checked by Deputize</source>
        <translation>Deputize 的检查</translation>
    </message>
    <message>
        <source>Time</source>
        <translation>用时</translation>
    </message>
    <message>
        <source>Cost</source>
        <translation>费用</translation>
    </message>
    <message>
        <source>Files changed</source>
        <translation>改动的文件数</translation>
    </message>
    <message>
        <source>Winner</source>
        <translation>获胜</translation>
    </message>
    <message>
        <source>No check has run.</source>
        <translation>未运行任何检查。</translation>
    </message>
    <message>
        <source>It has changed nothing yet.</source>
        <translation>目前还没有改动。</translation>
    </message>
    <message>
        <source>It changed nothing.</source>
        <translation>没有任何改动。</translation>
    </message>
</context>
<context>
    <name>RaiseBudgetDialog</name>
    <message>
        <source>Raise the budget</source>
        <translation>提高预算</translation>
    </message>
    <message>
        <source>Go on</source>
        <translation>继续</translation>
    </message>
</context>
<context>
    <name>RequestCard</name>
    <message>
        <source>Request</source>
        <translation>请求</translation>
    </message>
    <message>
        <source>There is more. Scroll to read all of it.</source>
        <translation>内容未显示完整，请滚动查看全部。</translation>
    </message>
    <message>
        <source>Start this task?</source>
        <translation>开始此任务吗？</translation>
    </message>
    <message>
        <source>Allow this action?</source>
        <translation>允许此操作吗？</translation>
    </message>
    <message>
        <source>Refuse</source>
        <translation>拒绝</translation>
    </message>
    <message>
        <source>Reason, if you refuse</source>
        <translation>拒绝的理由（可选）</translation>
    </message>
    <message>
        <source>For this task</source>
        <translation>本任务内允许</translation>
    </message>
    <message>
        <source>Always…</source>
        <translation>始终允许…</translation>
    </message>
    <message>
        <source>Start</source>
        <translation>开始</translation>
    </message>
    <message>
        <source>Allow once</source>
        <translation>允许一次</translation>
    </message>
    <message>
        <source>Review this result</source>
        <translation>请审核此结果</translation>
    </message>
    <message>
        <source>Rejecting it does not undo its edits.</source>
        <translation>驳回不会撤销它的修改。</translation>
    </message>
    <message>
        <source>Reject</source>
        <translation>驳回</translation>
    </message>
    <message>
        <source>Accept</source>
        <translation>接受</translation>
    </message>
    <message>
        <source>Resume</source>
        <translation>恢复</translation>
    </message>
    <message>
        <source>This task has used its budget</source>
        <translation>这个任务的预算已用完</translation>
    </message>
    <message>
        <source>Raise the budget…</source>
        <translation>提高预算…</translation>
    </message>
    <message>
        <source>Refused in {0}</source>
        <translation>{0} 后自动拒绝</translation>
    </message>
    <message>
        <source>Allow this in every task from now on, whatever arguments follow it?

{0}

It becomes a rule, which you can remove under Permissions in Settings.</source>
        <translation>今后在所有任务中都允许这条命令（无论后面带什么参数）吗？

{0}

它会成为一条规则，可以在“设置”的“权限”中删除。</translation>
    </message>
    <message>
        <source>Always allow</source>
        <translation>始终允许</translation>
    </message>
    <message>
        <source>This task missed its time</source>
        <translation>此任务错过了预定时间</translation>
    </message>
    <message>
        <source>Run now</source>
        <translation>立即运行</translation>
    </message>
    <message>
        <source>It goes on in the same conversation.</source>
        <translation>它会在同一对话中继续。</translation>
    </message>
    <message>
        <source>This task was stopped</source>
        <translation>此任务已停止</translation>
    </message>
    <message>
        <source>This task is blocked</source>
        <translation>此任务已阻塞</translation>
    </message>
</context>
<context>
    <name>Result</name>
    <message>
        <source>The worker gave no answer.</source>
        <translation>执行者没有给出回答。</translation>
    </message>
    <message>
        <source>The answer appears here when the worker is done.</source>
        <translation>执行者完成后，回答会显示在这里。</translation>
    </message>
    <message>
        <source>passed</source>
        <translation>通过</translation>
    </message>
    <message>
        <source>failed</source>
        <translation>失败</translation>
    </message>
    <message>
        <source>outcome unknown</source>
        <translation>结果未知</translation>
    </message>
    <message>
        <source>Verification</source>
        <translation>验收</translation>
    </message>
    <message>
        <source>Conflicts</source>
        <translation>冲突</translation>
    </message>
    <message>
        <source>Who did what</source>
        <translation>各自做了什么</translation>
    </message>
    <message>
        <source>Tests that the worker ran</source>
        <translation>执行者运行的测试</translation>
    </message>
    <message>
        <source>out of date</source>
        <translation>已过期</translation>
    </message>
    <message>
        <source>was rate-limited</source>
        <translation>被限流</translation>
    </message>
    <message>
        <source>was signed out</source>
        <translation>未登录</translation>
    </message>
    <message>
        <source>is not installed</source>
        <translation>未安装</translation>
    </message>
    <message>
        <source>changed no file</source>
        <translation>未改动文件</translation>
    </message>
    <message>
        <source>Changed files</source>
        <translation>改动的文件</translation>
    </message>
    <message>
        <source>Changed meanwhile, perhaps by someone else</source>
        <translation>同期改动的文件，可能出自他人</translation>
    </message>
    <message>
        <source>Refused</source>
        <translation>已拒绝</translation>
    </message>
    <message>
        <source>exit code {0}</source>
        <translation>退出码 {0}</translation>
    </message>
    <message>
        <source>not allowed to run</source>
        <translation>未获准运行</translation>
    </message>
    <message>
        <source>{0} of {1} passed</source>
        <translation>{1} 项中通过 {0} 项</translation>
    </message>
    <message>
        <source>{0} tokens in, {1} out</source>
        <translation>输入 {0}、输出 {1} Token</translation>
    </message>
</context>
<context>
    <name>ReviewPane</name>
    <message>
        <source>All files</source>
        <translation>全部文件</translation>
    </message>
    <message>
        <source>Find in the changes</source>
        <translation>在改动中查找</translation>
    </message>
    <message>
        <source>No match</source>
        <translation>没有匹配</translation>
    </message>
    <message>
        <source>Find</source>
        <translation>查找</translation>
    </message>
    <message>
        <source>Side by side</source>
        <translation>并排显示</translation>
    </message>
    <message>
        <source>Fill the window</source>
        <translation>占满窗口</translation>
    </message>
    <message>
        <source>Comment</source>
        <translation>评论</translation>
    </message>
    <message>
        <source>What should be different here?</source>
        <translation>这里应该怎么改？</translation>
    </message>
    <message>
        <source>Done</source>
        <translation>完成</translation>
    </message>
    <message>
        <source>Delete</source>
        <translation>删除</translation>
    </message>
    <message>
        <source>Send to the worker</source>
        <translation>发给执行者</translation>
    </message>
    <message>
        <source>No changes</source>
        <translation>没有改动</translation>
    </message>
    <message>
        <source>They are compared when a run ends.</source>
        <translation>运行结束后才会比较。</translation>
    </message>
    <message>
        <source>It changed no file.</source>
        <translation>它没有更改任何文件。</translation>
    </message>
    <message>
        <source>Files: {0}</source>
        <translation>{0} 个文件</translation>
    </message>
    <message>
        <source>{0} of {1} ticked</source>
        <translation>已勾选 {0}/{1}</translation>
    </message>
    <message>
        <source>Loading…</source>
        <translation>正在加载…</translation>
    </message>
    <message>
        <source>There are no lines to show.</source>
        <translation>没有可显示的行。</translation>
    </message>
    <message>
        <source>Comments not yet sent: {0}</source>
        <translation>{0} 条评论尚未发送</translation>
    </message>
</context>
<context>
    <name>RunForm</name>
    <message>
        <source>Paste or drop images into the text</source>
        <translation>可将图片粘贴或拖入文本框</translation>
    </message>
    <message>
        <source>Agent</source>
        <translation>智能体</translation>
    </message>
    <message>
        <source>Effort</source>
        <translation>推理强度</translation>
    </message>
    <message>
        <source>Model</source>
        <translation>模型</translation>
    </message>
    <message>
        <source>The usual</source>
        <translation>默认</translation>
    </message>
    <message>
        <source>Worktree, checks, budget…</source>
        <translation>工作树、检查、预算…</translation>
    </message>
    <message>
        <source>A task can have up to {0} images.</source>
        <translation>一个任务最多可以有 {0} 张图片。</translation>
    </message>
    <message>
        <source>That is not a model&apos;s name. It starts with a letter or digit, and has no spaces.</source>
        <translation>这不是有效的模型名称。名称须以字母或数字开头，且不含空格。</translation>
    </message>
</context>
<context>
    <name>Safeguards</name>
    <message>
        <source>Compare</source>
        <translation>比较</translation>
    </message>
    <message>
        <source>Output</source>
        <translation>输出</translation>
    </message>
    <message>
        <source>An entry in a race</source>
        <translation>正在参加竞赛</translation>
    </message>
    <message>
        <source>Won the race</source>
        <translation>赢得了竞赛</translation>
    </message>
    <message>
        <source>Did not win the race</source>
        <translation>未在竞赛中胜出</translation>
    </message>
    <message>
        <source>Checked by Deputize: {0}</source>
        <translation>Deputize 的检查：{0}</translation>
    </message>
</context>
<context>
    <name>ServerState</name>
    <message>
        <source>Ignored</source>
        <translation>已忽略</translation>
    </message>
    <message>
        <source>Healthy</source>
        <translation>正常</translation>
    </message>
    <message>
        <source>Duplicate</source>
        <translation>重复</translation>
    </message>
    <message>
        <source>Orphaned</source>
        <translation>孤儿</translation>
    </message>
</context>
<context>
    <name>SettingsController</name>
    <message>
        <source>The settings have changed meanwhile.</source>
        <translation>设置在此期间已被修改。</translation>
    </message>
    <message>
        <source>Try again.</source>
        <translation>请重试。</translation>
    </message>
</context>
<context>
    <name>SettingsPage</name>
    <message>
        <source>General</source>
        <translation>通用</translation>
    </message>
    <message>
        <source>Tasks</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>Permissions</source>
        <translation>权限</translation>
    </message>
    <message>
        <source>Clean-up</source>
        <translation>清理</translation>
    </message>
    <message>
        <source>Diagnostics</source>
        <translation>诊断</translation>
    </message>
    <message>
        <source>Changes are saved at once. Your comments in config.toml stay.</source>
        <translation>更改会立即保存，config.toml 中的注释将保留。</translation>
    </message>
    <message>
        <source>Same as the system</source>
        <translation>跟随系统</translation>
    </message>
    <message>
        <source>Light</source>
        <translation>浅色</translation>
    </message>
    <message>
        <source>Dark</source>
        <translation>深色</translation>
    </message>
    <message>
        <source>Start at login</source>
        <translation>登录时启动</translation>
    </message>
    <message>
        <source>In the tray, with the service as you left it.</source>
        <translation>启动到托盘，服务保持上次的状态。</translation>
    </message>
    <message>
        <source>Appearance</source>
        <translation>外观</translation>
    </message>
    <message>
        <source>Language</source>
        <translation>语言</translation>
    </message>
    <message>
        <source>From the next launch.</source>
        <translation>下次启动时生效。</translation>
    </message>
    <message>
        <source>Notify me when a task needs me</source>
        <translation>任务需要我处理时通知我</translation>
    </message>
    <message>
        <source>Notify me when a task ends</source>
        <translation>任务结束时通知我</translation>
    </message>
    <message>
        <source>Port</source>
        <translation>端口</translation>
    </message>
    <message>
        <source>From the service&apos;s next start. 0 picks a free one.</source>
        <translation>服务下次启动时生效。0 表示自动选择空闲端口。</translation>
    </message>
    <message>
        <source>Detach hosts while the service is off</source>
        <translation>服务关闭期间断开宿主</translation>
    </message>
    <message>
        <source>Their entries come back when you switch it on.</source>
        <translation>开启服务后条目会恢复。</translation>
    </message>
    <message>
        <source>App</source>
        <translation>应用</translation>
    </message>
    <message>
        <source>Service</source>
        <translation>服务</translation>
    </message>
    <message>
        <source>Default agent</source>
        <translation>默认智能体</translation>
    </message>
    <message>
        <source>For a task that names none.</source>
        <translation>用于未指定智能体的任务。</translation>
    </message>
    <message>
        <source>Tasks at once, for each agent</source>
        <translation>每个智能体同时运行的任务数</translation>
    </message>
    <message>
        <source>Flag a silent worker after</source>
        <translation>执行者静默多久后标记</translation>
    </message>
    <message>
        <source>Stop a silent worker after</source>
        <translation>执行者静默多久后停止</translation>
    </message>
    <message>
        <source>Its task can be resumed.</source>
        <translation>其任务可以恢复。</translation>
    </message>
    <message>
        <source>Stop a task&apos;s check after</source>
        <translation>任务检查的最长运行时间</translation>
    </message>
    <message>
        <source>Most dollars</source>
        <translation>费用上限（美元）</translation>
    </message>
    <message>
        <source>Most tokens</source>
        <translation>Token 上限</translation>
    </message>
    <message>
        <source>Most minutes</source>
        <translation>时长上限（分钟）</translation>
    </message>
    <message>
        <source>Each task&apos;s budget, unless it has its own</source>
        <translation>每个任务的默认预算</translation>
    </message>
    <message>
        <source>Workspaces</source>
        <translation>工作区</translation>
    </message>
    <message>
        <source>Reasoning effort</source>
        <translation>推理强度</translation>
    </message>
    <message>
        <source>Your own agents, and overrides</source>
        <translation>自定义智能体与覆盖设置</translation>
    </message>
    <message>
        <source>Proxies for workers</source>
        <translation>执行者使用的代理</translation>
    </message>
    <message>
        <source>Where there is one</source>
        <translation>可用时启用</translation>
    </message>
    <message>
        <source>Always, or fail the task</source>
        <translation>必须启用，否则任务失败</translation>
    </message>
    <message>
        <source>The system then limits what a worker can read and write.</source>
        <translation>由系统限制执行者能读写的内容。</translation>
    </message>
    <message>
        <source>Run workers in a sandbox</source>
        <translation>在沙箱中运行执行者</translation>
    </message>
    <message>
        <source>Your coding agents may</source>
        <translation>你的编程智能体可以</translation>
    </message>
    <message>
        <source>Only I</source>
        <translation>仅我本人</translation>
    </message>
    <message>
        <source>I or my coding agent</source>
        <translation>我或我的编程智能体</translation>
    </message>
    <message>
        <source>Ask before each task starts</source>
        <translation>每个任务开始前先询问</translation>
    </message>
    <message>
        <source>Who may approve</source>
        <translation>谁可以批准</translation>
    </message>
    <message>
        <source>Wait for an approval for</source>
        <translation>等待批准的时限</translation>
    </message>
    <message>
        <source>Delegate and control tasks</source>
        <translation>委派和控制任务</translation>
    </message>
    <message>
        <source>Use terminals</source>
        <translation>使用终端</translation>
    </message>
    <message>
        <source>A terminal is your own shell, outside the worker policy.</source>
        <translation>终端就是你自己的 Shell，不受执行者策略约束。</translation>
    </message>
    <message>
        <source>Change settings</source>
        <translation>修改设置</translation>
    </message>
    <message>
        <source>Your rules for commands</source>
        <translation>你的命令规则</translation>
    </message>
    <message>
        <source>Secret variables that workers get</source>
        <translation>传给执行者的机密变量</translation>
    </message>
    <message>
        <source>Never</source>
        <translation>从不</translation>
    </message>
    <message>
        <source>Variable, such as DATABASE_URL</source>
        <translation>变量名，例如 DATABASE_URL</translation>
    </message>
    <message>
        <source>File or folder, such as ~/.aws</source>
        <translation>文件或文件夹，例如 ~/.aws</translation>
    </message>
    <message>
        <source>Folder or socket, such as ~/data</source>
        <translation>文件夹或套接字，例如 ~/data</translation>
    </message>
    <message>
        <source>Sandbox</source>
        <translation>沙箱</translation>
    </message>
    <message>
        <source>Secret files that workers, and so their models, may read</source>
        <translation>允许执行者（及其模型）读取的机密文件</translation>
    </message>
    <message>
        <source>Further folders that workers may write</source>
        <translation>另外允许执行者写入的文件夹</translation>
    </message>
    <message>
        <source>Only Deputize&apos;s own</source>
        <translation>仅限 Deputize 自己的</translation>
    </message>
    <message>
        <source>All orphans</source>
        <translation>所有孤儿进程</translation>
    </message>
    <message>
        <source>End orphaned MCP servers automatically</source>
        <translation>自动结束成为孤儿的 MCP 服务器</translation>
    </message>
    <message>
        <source>An orphan is a server whose host has gone.</source>
        <translation>孤儿进程是宿主已退出的服务器。</translation>
    </message>
    <message>
        <source>Wait first for</source>
        <translation>结束前等待</translation>
    </message>
    <message>
        <source> days</source>
        <translation> 天</translation>
    </message>
    <message>
        <source>For ever</source>
        <translation>永久</translation>
    </message>
    <message>
        <source>0 keeps everything. A task that awaits review, applying or verifying is never deleted.</source>
        <translation>0 表示全部保留。等待审核、应用或验收的任务不会被删除。</translation>
    </message>
    <message>
        <source>Keep finished tasks for</source>
        <translation>已结束任务的保留时间</translation>
    </message>
    <message>
        <source>Servers to leave alone</source>
        <translation>不处理的服务器</translation>
    </message>
    <message>
        <source>History</source>
        <translation>历史记录</translation>
    </message>
    <message>
        <source> s</source>
        <translation> 秒</translation>
    </message>
    <message>
        <source>No limit</source>
        <translation>不限</translation>
    </message>
    <message>
        <source>Automatic</source>
        <translation>自动</translation>
    </message>
</context>
<context>
    <name>Sidebar</name>
    <message>
        <source>Pages</source>
        <translation>页面</translation>
    </message>
    <message>
        <source>Service</source>
        <translation>服务</translation>
    </message>
    <message>
        <source>Not taking tasks</source>
        <translation>不接收任务</translation>
    </message>
</context>
<context>
    <name>Status</name>
    <message>
        <source>Not started</source>
        <translation>未开始</translation>
    </message>
    <message>
        <source>Queued</source>
        <translation>排队中</translation>
    </message>
    <message>
        <source>Running</source>
        <translation>运行中</translation>
    </message>
    <message>
        <source>Needs approval</source>
        <translation>待批准</translation>
    </message>
    <message>
        <source>Has a question</source>
        <translation>有问题待答</translation>
    </message>
    <message>
        <source>Blocked</source>
        <translation>已阻塞</translation>
    </message>
    <message>
        <source>Completed</source>
        <translation>已完成</translation>
    </message>
    <message>
        <source>Failed</source>
        <translation>失败</translation>
    </message>
    <message>
        <source>Cancelled</source>
        <translation>已取消</translation>
    </message>
    <message>
        <source>Needs review</source>
        <translation>待审核</translation>
    </message>
    <message>
        <source>Ready to apply</source>
        <translation>待应用</translation>
    </message>
    <message>
        <source>Running, but silent</source>
        <translation>运行中，但无响应</translation>
    </message>
    <message>
        <source>Due {0}</source>
        <translation>定于 {0}</translation>
    </message>
    <message>
        <source>Draft</source>
        <translation>草稿</translation>
    </message>
    <message>
        <source>Stopped</source>
        <translation>已停止</translation>
    </message>
    <message>
        <source>Missed</source>
        <translation>已错过</translation>
    </message>
    <message>
        <source>Over budget</source>
        <translation>超出预算</translation>
    </message>
    <message>
        <source>Verified</source>
        <translation>已验收</translation>
    </message>
</context>
<context>
    <name>TaskDetail</name>
    <message>
        <source>Back to the list</source>
        <translation>返回列表</translation>
    </message>
    <message>
        <source>Cancel task…</source>
        <translation>取消任务…</translation>
    </message>
    <message>
        <source>More actions</source>
        <translation>更多操作</translation>
    </message>
    <message>
        <source>Details</source>
        <translation>详情</translation>
    </message>
    <message>
        <source>Parts of the task</source>
        <translation>任务的各个部分</translation>
    </message>
    <message>
        <source>Conversation</source>
        <translation>对话</translation>
    </message>
    <message>
        <source>Group</source>
        <translation>分组</translation>
    </message>
    <message>
        <source>Cancel “{0}”? Whatever it has changed so far stays.</source>
        <translation>要取消“{0}”吗？它已做的改动会保留。</translation>
    </message>
    <message>
        <source>Cancel the task</source>
        <translation>取消任务</translation>
    </message>
    <message>
        <source>Keep it</source>
        <translation>保留任务</translation>
    </message>
    <message>
        <source>Changes</source>
        <translation>改动</translation>
    </message>
</context>
<context>
    <name>TaskList</name>
    <message>
        <source>Tasks</source>
        <translation>任务</translation>
    </message>
</context>
<context>
    <name>TaskListing</name>
    <message>
        <source>Finished</source>
        <translation>已结束</translation>
    </message>
    <message>
        <source>Not started</source>
        <translation>未开始</translation>
    </message>
    <message>
        <source>In progress</source>
        <translation>进行中</translation>
    </message>
    <message>
        <source>Needs you</source>
        <translation>需要你处理</translation>
    </message>
</context>
<context>
    <name>TaskMenu</name>
    <message>
        <source>Open the folder</source>
        <translation>打开文件夹</translation>
    </message>
    <message>
        <source>Open in the editor</source>
        <translation>在编辑器中打开</translation>
    </message>
    <message>
        <source>Open a terminal there</source>
        <translation>在该处打开终端</translation>
    </message>
    <message>
        <source>Go on by hand in the agent</source>
        <translation>在智能体中手动继续</translation>
    </message>
    <message>
        <source>Copy the result</source>
        <translation>复制结果</translation>
    </message>
    <message>
        <source>Copy the task&apos;s id</source>
        <translation>复制任务编号</translation>
    </message>
    <message>
        <source>Run again</source>
        <translation>重新运行</translation>
    </message>
    <message>
        <source>Run again on</source>
        <translation>换智能体重新运行</translation>
    </message>
    <message>
        <source>Go on when the limit resets</source>
        <translation>限额重置后继续</translation>
    </message>
    <message>
        <source>Ask for a review by</source>
        <translation>请其他智能体审查</translation>
    </message>
    <message>
        <source>{0} could not be opened.</source>
        <translation>无法打开 {0}。</translation>
    </message>
    <message>
        <source>It may be gone, or there is no file manager.</source>
        <translation>它可能已不存在，或者本机没有文件管理器。</translation>
    </message>
    <message>
        <source>Review “{0}”. Report each fault with its file and line, or say that you found none.</source>
        <translation>审查“{0}”。报告每个问题及其所在的文件和行号；如果没有发现问题，请直接说明。</translation>
    </message>
</context>
<context>
    <name>TasksPage</name>
    <message>
        <source>Search tasks</source>
        <translation>搜索任务</translation>
    </message>
    <message>
        <source>Status</source>
        <translation>状态</translation>
    </message>
    <message>
        <source>Any status</source>
        <translation>全部状态</translation>
    </message>
    <message>
        <source>Group</source>
        <translation>分组</translation>
    </message>
    <message>
        <source>Cancel this group…</source>
        <translation>取消此分组…</translation>
    </message>
    <message>
        <source>New task</source>
        <translation>新建任务</translation>
    </message>
    <message>
        <source>Show all tasks</source>
        <translation>显示全部任务</translation>
    </message>
    <message>
        <source>No task matches</source>
        <translation>没有匹配的任务</translation>
    </message>
    <message>
        <source>Try fewer words.</source>
        <translation>试试更少的关键词。</translation>
    </message>
    <message>
        <source>Ask your coding agent: “Have another agent fix the failing test.”
Or start one here.</source>
        <translation>对你的编程智能体说：“让另一个智能体修复失败的测试。”
也可以在这里新建任务。</translation>
    </message>
    <message>
        <source>Start a task</source>
        <translation>新建任务</translation>
    </message>
    <message>
        <source>No tasks yet</source>
        <translation>还没有任务</translation>
    </message>
    <message>
        <source>Switch it on to let your coding agent hand work to others.</source>
        <translation>开启后，你的编程智能体就能把工作交给其他智能体。</translation>
    </message>
    <message>
        <source>Any group</source>
        <translation>全部分组</translation>
    </message>
    <message>
        <source>Cancel every unfinished task in “{0}”?</source>
        <translation>取消“{0}”中所有未完成的任务吗？</translation>
    </message>
    <message>
        <source>Cancel the tasks</source>
        <translation>取消这些任务</translation>
    </message>
</context>
<context>
    <name>TerminalView</name>
    <message>
        <source>Terminal</source>
        <translation>终端</translation>
    </message>
    <message>
        <source>Copy</source>
        <translation>复制</translation>
    </message>
    <message>
        <source>Paste</source>
        <translation>粘贴</translation>
    </message>
</context>
<context>
    <name>TerminalsPage</name>
    <message>
        <source>Close terminal</source>
        <translation>关闭终端</translation>
    </message>
    <message>
        <source>New terminal</source>
        <translation>新建终端</translation>
    </message>
    <message>
        <source>Open a shell or an agent here.
Those that your agents open appear here too.</source>
        <translation>在这里打开 Shell 或智能体。
智能体打开的终端也会显示在这里。</translation>
    </message>
    <message>
        <source>No terminal is open</source>
        <translation>没有打开的终端</translation>
    </message>
    <message>
        <source>Terminals belong to the service, and go on when this window closes.</source>
        <translation>终端属于服务，关闭本窗口后仍会继续运行。</translation>
    </message>
    <message>
        <source>Your own shell, outside the worker policy. You see all that an agent does in it.</source>
        <translation>你自己的 Shell，不受执行者策略约束。智能体在其中的操作你都能看到。</translation>
    </message>
    <message>
        <source>Opened by {0}</source>
        <translation>由 {0} 打开</translation>
    </message>
    <message>
        <source>Opened by you</source>
        <translation>由你打开</translation>
    </message>
    <message>
        <source>Running</source>
        <translation>运行中</translation>
    </message>
    <message>
        <source>Exited with code {0}</source>
        <translation>已退出，退出码 {0}</translation>
    </message>
    <message>
        <source>Close “{0}”, and end everything that runs in it?</source>
        <translation>关闭“{0}”并结束其中运行的所有进程？</translation>
    </message>
</context>
<context>
    <name>TextView</name>
    <message>
        <source>The rest is too long to show here.</source>
        <translation>其余内容过长，无法在此显示。</translation>
    </message>
</context>
<context>
    <name>Time</name>
    <message>
        <source>d MMM</source>
        <translation>M月d日</translation>
    </message>
    <message>
        <source>{0} s</source>
        <translation>{0} 秒</translation>
    </message>
    <message>
        <source>{0} min {1} s</source>
        <translation>{0} 分 {1} 秒</translation>
    </message>
</context>
<context>
    <name>Tray</name>
    <message>
        <source>New task…</source>
        <translation>新建任务…</translation>
    </message>
    <message>
        <source>Needs you</source>
        <translation>需要你处理</translation>
    </message>
    <message>
        <source>Running</source>
        <translation>运行中</translation>
    </message>
    <message>
        <source>Recent results</source>
        <translation>最近的结果</translation>
    </message>
    <message>
        <source>Looking for leaked MCP servers…</source>
        <translation>正在查找泄漏的 MCP 服务器…</translation>
    </message>
    <message>
        <source>Start at login</source>
        <translation>登录时启动</translation>
    </message>
    <message>
        <source>Open Deputize</source>
        <translation>打开 Deputize</translation>
    </message>
    <message>
        <source>Switch off</source>
        <translation>关闭服务</translation>
    </message>
    <message>
        <source>Switch on</source>
        <translation>开启服务</translation>
    </message>
    <message>
        <source>Quit (running tasks carry on)</source>
        <translation>退出（运行中的任务将继续）</translation>
    </message>
    <message>
        <source>Quit (the service stays on)</source>
        <translation>退出（服务保持开启）</translation>
    </message>
    <message>
        <source>Quit</source>
        <translation>退出</translation>
    </message>
</context>
<context>
    <name>UndoDialog</name>
    <message>
        <source>Undo this task&apos;s changes?</source>
        <translation>撤销此任务的改动吗？</translation>
    </message>
    <message>
        <source>Also undo these</source>
        <translation>同时撤销这些文件</translation>
    </message>
    <message>
        <source>Undo</source>
        <translation>撤销</translation>
    </message>
    <message>
        <source>Your later edits are kept. If one is in the way, nothing is changed.</source>
        <translation>你之后的修改会保留。如有冲突，则不做任何改动。</translation>
    </message>
    <message>
        <source>You can put it all back, for at least 30 days.</source>
        <translation>至少 30 天内都可以全部恢复。</translation>
    </message>
    <message>
        <source>Changed files</source>
        <translation>改动的文件</translation>
    </message>
    <message>
        <source>They changed while the task ran, but the worker was not seen to do it. They may be yours.</source>
        <translation>这些文件在任务运行期间有变化，但未发现是执行者所为，可能是你自己的修改。</translation>
    </message>
</context>
<context>
    <name>Upkeep</name>
    <message>
        <source>Run checks</source>
        <translation>开始检查</translation>
    </message>
    <message>
        <source>Log</source>
        <translation>日志</translation>
    </message>
    <message>
        <source>Show</source>
        <translation>查看</translation>
    </message>
    <message>
        <source>Replace…</source>
        <translation>更换…</translation>
    </message>
    <message>
        <source>Output</source>
        <translation>输出</translation>
    </message>
    <message>
        <source>Open folder</source>
        <translation>打开文件夹</translation>
    </message>
    <message>
        <source>Open</source>
        <translation>打开</translation>
    </message>
    <message>
        <source>Config file</source>
        <translation>配置文件</translation>
    </message>
    <message>
        <source>Access token</source>
        <translation>访问令牌</translation>
    </message>
    <message>
        <source>Hosts pick up a new one by themselves.</source>
        <translation>宿主会自动改用新令牌。</translation>
    </message>
    <message>
        <source>Logs</source>
        <translation>日志</translation>
    </message>
    <message>
        <source>Doctor</source>
        <translation>健康检查</translation>
    </message>
    <message>
        <source>Checks the settings, service, keyring, agents and hosts.</source>
        <translation>检查设置、服务、密钥环、智能体和宿主。</translation>
    </message>
    <message>
        <source>Checking…</source>
        <translation>正在检查…</translation>
    </message>
    <message>
        <source>This log is empty.</source>
        <translation>此日志为空。</translation>
    </message>
    <message>
        <source>Replace the token? The service restarts. Terminals close; running tasks stop, and can be resumed.</source>
        <translation>要更换令牌吗？服务将重启。终端会关闭；正在运行的任务会停止，之后可以继续。</translation>
    </message>
    <message>
        <source>Replace</source>
        <translation>更换</translation>
    </message>
</context>
<context>
    <name>VerifyDialog</name>
    <message>
        <source>Verify</source>
        <translation>验收</translation>
    </message>
    <message>
        <source>Result</source>
        <translation>结果</translation>
    </message>
    <message>
        <source>Note</source>
        <translation>备注</translation>
    </message>
    <message>
        <source>A note, if any: what you checked, or what is wrong</source>
        <translation>备注（可选）：检查了什么，或哪里有问题</translation>
    </message>
    <message>
        <source>Does not pass</source>
        <translation>不通过</translation>
    </message>
    <message>
        <source>Passes</source>
        <translation>通过</translation>
    </message>
    <message>
        <source>This result is contested, and passing it accepts it. {0}</source>
        <translation>此结果存在争议，通过验收即表示接受。{0}</translation>
    </message>
    <message>
        <source>Acceptance criteria</source>
        <translation>验收标准</translation>
    </message>
    <message>
        <source>A note can have up to {0} characters.</source>
        <translation>备注最多可有 {0} 个字符。</translation>
    </message>
</context>
<context>
    <name>WelcomePage</name>
    <message>
        <source>1. Switch on and attach</source>
        <translation>1. 开启并接入</translation>
    </message>
    <message>
        <source>2. Prove the link</source>
        <translation>2. 验证连接</translation>
    </message>
    <message>
        <source>Preview…</source>
        <translation>预览…</translation>
    </message>
    <message>
        <source>Switch on and attach</source>
        <translation>开启并接入</translation>
    </message>
    <message>
        <source>Run a test task</source>
        <translation>运行测试任务</translation>
    </message>
    <message>
        <source>See the task</source>
        <translation>查看任务</translation>
    </message>
    <message>
        <source>3. Ask your coding agent</source>
        <translation>3. 告诉你的编程智能体</translation>
    </message>
    <message>
        <source>Copy</source>
        <translation>复制</translation>
    </message>
    <message>
        <source>Hosts</source>
        <translation>宿主</translation>
    </message>
    <message>
        <source>Workers</source>
        <translation>执行者</translation>
    </message>
    <message>
        <source>Get Node.js</source>
        <translation>获取 Node.js</translation>
    </message>
    <message>
        <source>Get Git</source>
        <translation>获取 Git</translation>
    </message>
    <message>
        <source>Look again</source>
        <translation>重新检测</translation>
    </message>
    <message>
        <source>On this computer</source>
        <translation>本机环境</translation>
    </message>
    <message>
        <source>Agents that can take tasks</source>
        <translation>可以接任务的智能体</translation>
    </message>
    <message>
        <source>Stay in the coding agent you like, and hand work to any other.</source>
        <translation>留在你喜欢的编程智能体里，把工作交给其他智能体。</translation>
    </message>
    <message>
        <source>Skip</source>
        <translation>跳过</translation>
    </message>
    <message>
        <source>Looking…</source>
        <translation>正在查找…</translation>
    </message>
    <message>
        <source>None was found. Install Claude Code, Codex or another MCP host.</source>
        <translation>未找到。请安装 Claude Code、Codex 或其他 MCP 宿主。</translation>
    </message>
    <message>
        <source>None was found. Install one below.</source>
        <translation>未找到。请在下方安装一个。</translation>
    </message>
    <message>
        <source>Not found. Most agents need it, version 22 or later.</source>
        <translation>未找到。多数智能体需要 22 或更高版本。</translation>
    </message>
    <message>
        <source>Not found. Workers cannot use it, and changes are listed more slowly.</source>
        <translation>未找到。执行者将无法使用它，列出改动也会更慢。</translation>
    </message>
    <message>
        <source>Found</source>
        <translation>已找到</translation>
    </message>
    <message>
        <source>Use Deputize to have {0} look through this project and tell me how its tests are run.</source>
        <translation>用 Deputize 让 {0} 浏览这个项目，并告诉我如何运行它的测试。</translation>
    </message>
    <message>
        <source>Paste this into a new chat:</source>
        <translation>把这句话粘贴到新的对话中：</translation>
    </message>
    <message>
        <source>First install an agent below, and sign in to it.</source>
        <translation>请先在下方安装一个智能体并登录。</translation>
    </message>
    <message>
        <source>Copied</source>
        <translation>已复制</translation>
    </message>
    <message>
        <source>The service is on, but no host is attached, so none can use it yet.</source>
        <translation>服务已开启，但还没有接入任何宿主，所以暂时无法使用。</translation>
    </message>
    <message>
        <source>The service is on. Restart any host that is open.</source>
        <translation>服务已开启。请重启已打开的宿主。</translation>
    </message>
    <message>
        <source>Starts the local service, and adds one entry to the config of {0}.</source>
        <translation>启动本地服务，并在 {0} 的配置中各添加一个条目。</translation>
    </message>
    <message>
        <source>Starts the local service.</source>
        <translation>启动本地服务。</translation>
    </message>
    <message>
        <source>The service ran the test, but there is no host to prove a link to.</source>
        <translation>服务已运行测试，但没有可验证连接的宿主。</translation>
    </message>
    <message>
        <source>The link works, but no agent is ready to take real tasks.</source>
        <translation>连接正常，但还没有可以执行真实任务的智能体。</translation>
    </message>
    <message>
        <source>It works.</source>
        <translation>一切正常。</translation>
    </message>
    <message>
        <source>Sends a task to a pretend agent. It changes nothing and costs nothing.</source>
        <translation>向一个模拟智能体发送任务。不会做任何更改，也不产生费用。</translation>
    </message>
    <message>
        <source>Nothing else in these files changes, and detaching takes the entry out.</source>
        <translation>这些文件的其他内容不会改变，断开时会移除该条目。</translation>
    </message>
    <message>
        <source>Test the link</source>
        <translation>测试连接</translation>
    </message>
</context>
<context>
    <name>Window</name>
    <message>
        <source>Dismiss</source>
        <translation>关闭</translation>
    </message>
    <message>
        <source>Switching off interrupts the running tasks ({0}). Queued ones wait for the next start.</source>
        <translation>关闭服务会中断运行中的任务（{0} 个）。排队的任务会等到下次启动。</translation>
    </message>
    <message>
        <source>Switching off closes the running terminals ({0}).</source>
        <translation>关闭服务会关闭正在运行的终端（{0} 个）。</translation>
    </message>
    <message>
        <source>Switch off</source>
        <translation>关闭服务</translation>
    </message>
    <message>
        <source>The task database was damaged, so Deputize began a new one. Earlier tasks are not shown. The damaged file is kept as {0}</source>
        <translation>任务数据库已损坏，Deputize 已新建一个，之前的任务不再显示。损坏的文件保留在 {0}</translation>
    </message>
</context>
<context>
    <name>WorkersPage</name>
    <message>
        <source>Agent</source>
        <translation>智能体</translation>
    </message>
    <message>
        <source>Process</source>
        <translation>进程</translation>
    </message>
    <message>
        <source>CPU</source>
        <translation>CPU</translation>
    </message>
    <message>
        <source>Memory</source>
        <translation>内存</translation>
    </message>
    <message>
        <source>Task</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>Running now</source>
        <translation>正在运行</translation>
    </message>
    <message>
        <source>No worker is running. Each task starts its own.</source>
        <translation>没有正在运行的执行者。每个任务会启动自己的执行者。</translation>
    </message>
    <message>
        <source>Tokens</source>
        <translation>Token</translation>
    </message>
    <message>
        <source>Cost</source>
        <translation>费用</translation>
    </message>
    <message>
        <source>Tasks</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>Measure</source>
        <translation>指标</translation>
    </message>
    <message>
        <source>Usage</source>
        <translation>用量</translation>
    </message>
    <message>
        <source>Agents</source>
        <translation>智能体</translation>
    </message>
    <message>
        <source>Connected hosts</source>
        <translation>已连接的宿主</translation>
    </message>
    <message>
        <source>Look again</source>
        <translation>重新检测</translation>
    </message>
    <message>
        <source>The agents that take tasks, with your own logins.</source>
        <translation>承接任务的智能体，使用你自己的账号。</translation>
    </message>
    <message>
        <source>starting</source>
        <translation>启动中</translation>
    </message>
    <message>
        <source>All agents</source>
        <translation>全部智能体</translation>
    </message>
    <message>
        <source>{0} in the last {1} days, as far as the agents report it</source>
        <translation>最近 {1} 天共 {0}（以智能体上报为准）</translation>
    </message>
    <message>
        <source>Tokens and cost appear here after the first task.</source>
        <translation>第一个任务之后，这里会显示 Token 用量和费用。</translation>
    </message>
    <message>
        <source>Switch the service on to see usage.</source>
        <translation>开启服务后可查看用量。</translation>
    </message>
    <message>
        <source>None. Attach a host, then restart it.</source>
        <translation>暂无。请接入一个宿主，然后重启它。</translation>
    </message>
</context>
<context>
    <name>WorktreeSetupDialog</name>
    <message>
        <source>Worktrees of {0}</source>
        <translation>{0} 的工作树</translation>
    </message>
    <message>
        <source>Ignored paths to bring</source>
        <translation>要带上的被忽略路径</translation>
    </message>
    <message>
        <source>The usual: node_modules, .venv and venv</source>
        <translation>默认：node_modules、.venv 和 venv</translation>
    </message>
    <message>
        <source>Only those listed here</source>
        <translation>仅此处列出的路径</translation>
    </message>
    <message>
        <source>One path or pattern on each line, from the repository&apos;s top</source>
        <translation>每行一个路径或模式，从仓库根目录算起</translation>
    </message>
    <message>
        <source>Set-up command</source>
        <translation>初始化命令</translation>
    </message>
    <message>
        <source>Save</source>
        <translation>保存</translation>
    </message>
    <message>
        <source>It runs once in each new worktree, as you, outside the worker policy.</source>
        <translation>它在每个新工作树中以你的身份运行一次，不受执行者策略约束。</translation>
    </message>
    <message>
        <source>A worktree is a copy of your files, less those that git ignores.</source>
        <translation>工作树是你的文件的副本，不含被 git 忽略的文件。</translation>
    </message>
</context>
</TS>
