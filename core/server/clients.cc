#include "core/server/clients.h"

#include <algorithm>

namespace cairn {

bool Clients::Add(const std::shared_ptr<Client>& client, size_t limit) {
  const std::lock_guard lock(mutex_);
  if (clients_.size() >= limit) return false;
  client->id = ++last_id_;
  client->worker = std::min_element(counts_.begin(), counts_.end()) - counts_.begin();
  ++counts_[client->worker];
  clients_[client->id] = client;
  return true;
}

void Clients::Remove(ClientId id) {
  const std::lock_guard lock(mutex_);
  if (const auto removed = clients_.extract(id)) --counts_[removed.mapped()->worker];
}

std::shared_ptr<Client> Clients::Find(ClientId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = clients_.find(id);
  return found == clients_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Client>> Clients::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Client>> all;
  all.reserve(clients_.size());
  for (const auto& [id, client] : clients_) all.push_back(client);
  return all;
}

size_t Clients::size() const {
  const std::lock_guard lock(mutex_);
  return clients_.size();
}

}  // namespace cairn
