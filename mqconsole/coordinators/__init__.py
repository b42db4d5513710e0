"""What each cluster depends on: the KRaft quorum, name servers, ZooKeeper."""
